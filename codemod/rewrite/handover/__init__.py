"""How each grant passes from the old resource to the new one, and the blocks that this takes.

takeover.py        Decides between importing and adopting, and which roots can import for a child module.
from_root.py       Writes the outputs and blocks with which a root imports for a child module.
guards.py          Serves engines that have no `removed` block.
moves.py           Follows `moved` blocks.
after_rollback.py  Reuses the addresses that a rollback has left forgotten.
added_files.py     Knows the files that we add.
cleanup.py         Deletes the temporary files and blocks.
"""

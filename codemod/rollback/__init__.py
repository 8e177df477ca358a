"""Undoes a migration in the work tree, so that the next apply forgets the new resources and revokes nothing.

`run.py` reads each changed module from git (`history.py`, `revisions.py`) and takes it through these steps:

    recognition.py      Which new resources came from which old construct?
    restoring.py        The old text returns.
    later_edits.py      Edits to the new resources are repeated in it.
    self_check.py       It must grant what today's code grants.
    conditions.py       It must do so under the same conditions.
    late_reads.py       Would the plan read a data source late?
    protection.py       It must revoke nothing else in view.
    spent_imports.py    Imports into the new resources go.

Old and new code are compared by the values that they can have (`possible_values.py`) and not by their text. So it does
not matter which release wrote the new code.
"""

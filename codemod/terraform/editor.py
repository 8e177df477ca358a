"""Collects edits to the blocks of a module and applies them together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from .. import hcl
from ..expressions import references
from .reading import Declaration, Module, SourceFile, ignored_changes


class Editor:
    def __init__(self, module: Module) -> None:
        self.module = module
        self._inside: dict[Declaration, list[hcl.Edit]] = defaultdict(list)
        self._around: dict[SourceFile, list[hcl.Edit]] = defaultdict(list)
        self._shortened: set[SourceFile] = set()

    def edit(self, declaration: Declaration, edits: Iterable[hcl.Edit]) -> None:
        """Edits inside a block, with offsets that count from its start. A formatted block stays formatted."""
        self._inside[declaration] += edits

    def replace(self, declaration: Declaration, blocks: Sequence[str]) -> None:
        end = declaration.end
        self._around[declaration.file].append(hcl.Edit(declaration.start, end, _styled(declaration, blocks)))

    def restore(self, declaration: Declaration, text: str, over_comments: bool = False) -> None:
        """Puts `text`, exactly as it is, in the place of the block and if asked of the comments above it."""
        start = _start_with_comments(declaration) if over_comments else declaration.start
        self._around[declaration.file].append(hcl.Edit(start, declaration.end, text))

    def take_out(self, declaration: Declaration, instead: Sequence[str] = ()) -> None:
        """Takes out the block with the comments above it, and puts other blocks there if any are given."""
        file, start = declaration.file, _start_with_comments(declaration)
        if instead:
            self._around[file].append(hcl.Edit(start, declaration.end, _styled(declaration, instead)))
        else:  # The blank lines above it go too.
            while start and file.text[start - 1].isspace():
                start -= 1
            self._around[file].append(hcl.Edit(start, declaration.end, ""))
            self._shortened.add(file)

    def insert_before(self, declaration: Declaration, block: str) -> None:
        file, start = declaration.file, _start_with_comments(declaration)
        self._around[file].append(hcl.Edit(start, start, _styled(declaration, [block]) + file.style.newline * 2))

    def insert_after(self, declaration: Declaration, blocks: Sequence[str]) -> None:
        file = declaration.file
        end = declaration.end
        while trailing := hcl.line_comment(file.text, end):
            end = trailing.end
        self._around[file].append(hcl.Edit(end, end, file.style.newline * 2 + _styled(declaration, blocks)))

    def set_argument(self, declaration: Declaration, name: str, code: str, above: Sequence[str] = ()) -> None:
        """Adds the argument below the comments `above`, or replaces its value and keeps the comments inside that."""
        if old := declaration.value(name):
            kept = "".join(f"{comment.text}\n" for comment in hcl.comments(old.code))
            value = f"(\n{kept}{code}\n)" if kept else code
            self.edit(declaration, [hcl.Edit(old.start, old.end, _with_newline(value, declaration.file))])
        else:
            item = "\n".join([*above, f"{name} = {code}"])
            self.edit(declaration, hcl.append_item(declaration.text, declaration.block, item, before="lifecycle"))

    def ignore_changes(self, declaration: Declaration, name: str) -> None:
        text, item = declaration.text, f"ignore_changes = [{name}]"
        listed = declaration.lifecycle_value("ignore_changes")
        if isinstance(listed, hcl.Tuple) and name not in ignored_changes(declaration):
            self.edit(declaration, hcl.edit_list(text, listed, append=[name]))
        elif listed is None and (lifecycles := declaration.block.blocks("lifecycle")):
            self.edit(declaration, hcl.append_item(text, lifecycles[0], item))
        elif listed is None:
            self.edit(declaration, hcl.append_item(text, declaration.block, f"lifecycle {{\n{item}\n}}"))

    def add_dependencies(self, declaration: Declaration, addresses: Sequence[str], above: Sequence[str]) -> None:
        """Adds the addresses to the block's `depends_on`. If that is new, it gets the comments `above`."""
        text, block = declaration.text, declaration.block
        attribute = block.attribute("depends_on")
        if attribute is None:
            edits = hcl.append_item(text, block, "\n".join([*above, _depends_on(addresses)]), before="lifecycle")
            if "\n" in text and declaration not in self._inside:
                # A paragraph of its own disturbs no alignment, so the block need not be formatted.
                start = declaration.start
                self._around[declaration.file] += [hcl.Edit(start + e.start, start + e.end, e.text) for e in edits]
            else:
                self.edit(declaration, edits)
        elif isinstance(listed := attribute.value, hcl.Tuple):
            present = {reference.address for reference in references(attribute)}
            missing = [address for address in addresses if address not in present]
            code = _depends_on([*(element.code for element in listed.elements), *missing])
            if missing and "\n" in code and "\n" not in listed.code and not hcl.comments(listed.code):
                style = declaration.file.style
                lines = (
                    code.partition("= ")[2]
                    .replace("\n  ", "\n" + style.indent)
                    .replace("\n", style.newline + style.indent)
                )
                self.edit(declaration, [hcl.Edit(listed.start, listed.end, lines)])
            else:
                self.edit(declaration, hcl.edit_list(text, listed, append=missing))

    def apply(self) -> Module:
        by_file = defaultdict(list, {file: list(edits) for file, edits in self._around.items()})
        for declaration, edits in self._inside.items():
            text = hcl.apply_edits(declaration.text, edits)
            if _is_formatted(declaration):
                text = hcl.format_code(text)
                declaration.file.formatted.add(text)
            text = _with_newline(text, declaration.file) if "\n" not in declaration.text else text
            by_file[declaration.file].append(hcl.Edit(declaration.start, declaration.end, text))
        if not by_file:
            return self.module
        texts = {file: hcl.apply_edits(file.text, edits) for file, edits in by_file.items()}
        # A block that opened its file leaves blank lines below it, not above.
        for file in self._shortened:
            opening = file.text.removesuffix(file.text.lstrip("\ufeff\r\n"))
            texts[file] = opening + texts[file].lstrip("\ufeff\r\n")
        return self.module.edited(texts)


def with_comments_above(declaration: Declaration) -> str:
    return declaration.file.text[_start_with_comments(declaration) : declaration.end]


def _start_with_comments(declaration: Declaration) -> int:
    comments = declaration.lead_comments
    return comments[0].start if comments else declaration.start


def _depends_on(addresses: Sequence[str]) -> str:
    line = f"depends_on = [{', '.join(addresses)}]"
    if len(addresses) == 1 or len(line) <= 100:
        return line
    return "\n".join(["depends_on = [", *(f"  {address}," for address in addresses), "]"])


def _is_formatted(declaration: Declaration) -> bool:
    # A block on one line says nothing about indentation, so its file decides.
    is_indented_alike = "\n" in declaration.text or declaration.file.style.indent == "  "
    return is_indented_alike and (declaration.text in declaration.file.formatted or _is_canonical(declaration.text))


@lru_cache(maxsize=4096)
def _is_canonical(text: str) -> bool:
    return hcl.format_code(text) == text


def _styled(origin: Declaration, blocks: Sequence[str]) -> str:
    """New blocks in the style of the block that they come from."""
    code = "\n\n".join(blocks).replace("\r\n", "\n")
    if _is_formatted(origin):
        return _with_newline(hcl.format_code(code), origin.file)
    return _with_newline(hcl.format_code(code, indent=origin.file.style.indent, keep_spacing=True), origin.file)


def _with_newline(code: str, file: SourceFile) -> str:
    return code.replace("\r\n", "\n").replace("\n", file.style.newline)

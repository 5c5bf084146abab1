# SPDX-License-Identifier: GPL-2.0
"""The public names and signatures of the Python package, read and never imported."""

import ast
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from record import Facts, Guard, more_words
from tree import Tree, Trouble

Function = ast.FunctionDef | ast.AsyncFunctionDef
# They are for the interpreter or for people, and no program depends on them.
UNPROMISED = ("__all__", "__slots__", "__del__", "__repr__", "__post_init__")


@dataclass(frozen=True)
class Definition:
    module: str
    node: ast.stmt


def is_public(name: str) -> bool:
    return not name.startswith("_") or (name.endswith("__") and name not in UNPROMISED)


def last_name(node: ast.expr) -> str:
    """Of a base or a decorator: typing.Generic[T] gives Generic."""
    return ast.unparse(node).partition("[")[0].partition("(")[0].rpartition(".")[2]


def targets(node: ast.AST) -> Iterator[ast.expr]:
    found = (node.targets if isinstance(node, ast.Assign) else
             [node.target] if isinstance(node, ast.AnnAssign) else [])
    for target in found:
        yield from target.elts if isinstance(target, ast.Tuple) else [target]


def bindings(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for node in body:
        if isinstance(node, (ast.If, ast.Try)):
            yield from bindings(node.body + node.orelse)
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield node.name, node
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, node) for alias in node.names)
        else:
            yield from ((name.id, node) for name in targets(node) if isinstance(name, ast.Name))


def signature(node: Function) -> str:
    marks = {last_name(mark) for mark in node.decorator_list}
    if marks & {"property", "cached_property", "setter", "deleter"}:
        return "readable writable" if "setter" in marks else "readable"
    arguments = deepcopy(node.args)
    for part in ast.walk(arguments):
        if isinstance(part, ast.arg):
            part.annotation = None
    kind = [*sorted(marks & {"classmethod", "staticmethod", "contextmanager"}),
            "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"]
    return f"{' '.join(kind)} ({ast.unparse(arguments)})"


class Package:
    def __init__(self, root: Path) -> None:
        self.modules: dict[str, dict[str, ast.stmt]] = {}
        self.homes = {}
        for path in sorted(root.glob("weft/**/*.py")):
            parts = path.relative_to(root).with_suffix("").parts
            name = ".".join(parts).removesuffix(".__init__")
            self.modules[name] = dict(bindings(ast.parse(path.read_text(), path.name).body))
            self.homes[name] = parts[:-1]

    def find(self, module: str, name: str) -> Definition | None:
        """Follows imports within the package. None for what comes from elsewhere."""
        node = self.modules.get(module, {}).get(name)
        if not isinstance(node, ast.ImportFrom):
            return Definition(module, node) if node else None
        source, original = self.origin(module, name, node)
        return None if (source, original) == (module, name) else self.find(source, original)

    def origin(self, module: str, name: str, node: ast.ImportFrom) -> tuple[str, str]:
        home = self.homes[module]
        start = home[:len(home) + 1 - node.level] if node.level else ()
        source = ".".join([*start, *filter(None, [node.module])])
        return source, next(a.name for a in node.names if (a.asname or a.name) == name)

    def resolve(self, module: str, node: ast.expr) -> Definition | None:
        """Of Name, or of _module.Name after 'from . import _module'."""
        owner, _, name = ast.unparse(node).partition("[")[0].rpartition(".")
        imported = self.modules[module].get(owner)
        if isinstance(imported, ast.ImportFrom):
            return self.find(".".join(self.origin(module, owner, imported)), name)
        return self.find(owner or module, name)

    def lineage(self, module: str, node: ast.ClassDef) -> tuple[list[ast.ClassDef], list[str]]:
        """The package's classes that it is made of, nearest first, and the names of all bases."""
        classes, names = [node], []
        for base in node.bases:
            found = self.resolve(module, base)
            if found and isinstance(found.node, ast.ClassDef) and found.node is not node:
                more, above = self.lineage(found.module, found.node)
                classes = [c for c in classes if c not in more] + more
                names += [found.node.name, *above]
            else:
                names.append(last_name(base))
        return classes, names

    def describe_class(self, name: str, module: str, node: ast.ClassDef) -> Facts:
        classes, bases = self.lineage(module, node)
        members: Facts = {}
        fields: dict[str, str] = {}
        for each in reversed(classes):
            has_fields = "NamedTuple" in bases or "dataclass" in map(last_name, each.decorator_list)
            for part in ast.walk(each):
                members |= {target.attr: "readable writable" for target in targets(part)
                            if isinstance(target, ast.Attribute) and
                            ast.unparse(target.value) == "self"}
            for member, part in bindings(each.body):
                if has_fields and isinstance(part, ast.AnnAssign):
                    fields[member] = member + (f"={ast.unparse(part.value)}" if part.value else "")
                    members[member] = "readable"
                elif is_public(member):
                    members |= self.describe(member, Definition(module, part))
        if fields:
            members.setdefault("__init__", f"def (self, {', '.join(fields.values())})")
        return {name: " ".join(["class", *sorted(set(filter(is_public, bases)))])} | {
            f"{name}.{member}": members[member] for member in sorted(members) if is_public(member)}

    def describe(self, name: str, found: Definition | None) -> Facts:
        node = found.node if found else None
        if found and isinstance(node, ast.ClassDef):
            return self.describe_class(name, found.module, node)
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            return {name: signature(node)}
        value = getattr(node, "value", None)
        if found and isinstance(value, (ast.Name, ast.Attribute)):
            aliased = self.resolve(found.module, value)
            return self.describe(name, aliased if aliased != found else None)
        if isinstance(value, ast.Constant) and not name.endswith("__version__"):
            return {name: f"readable ={value.value!r}"}
        return {name: "readable"}

    def exports(self, module: str) -> list[str]:
        names = self.modules[module]
        if "__all__" not in names:
            return [name for name, node in names.items()
                    if is_public(name) and not isinstance(node, ast.ImportFrom)]
        try:
            listed = list(ast.literal_eval(getattr(names["__all__"], "value")))
        except ValueError:
            raise Trouble(f"{module}.__all__ is not a plain list of strings") from None
        # A name that nothing defines is as good as gone.
        return [name for name in listed if name in names or f"{module}.{name}" in self.modules]


def gather(tree: Tree) -> Facts:
    package = Package(tree.top / "libshim/python")
    facts = {}
    for module in package.modules:
        if not any(part.startswith("_") for part in module.split(".")):
            facts[module] = "module"
            for name in sorted(package.exports(module)):
                if f"{module}.{name}" not in package.modules:
                    facts |= package.describe(f"{module}.{name}", package.find(module, name))
    return facts


def parameters(text: str) -> tuple[ast.arguments, list[str], dict[str, str | None]]:
    """The arguments, the names of the positional ones, and each one's default."""
    node = ast.parse(f"def f({text}: pass").body[0]
    assert isinstance(node, ast.FunctionDef)
    args = node.args
    positional = [arg.arg for arg in args.posonlyargs + args.args]
    values = [None] * (len(positional) - len(args.defaults)) + [*args.defaults, *args.kw_defaults]
    names = positional + [arg.arg for arg in args.kwonlyargs]
    return args, positional, {n: ast.unparse(v) if v else None for n, v in zip(names, values)}


def takes_old_calls(old: str, new: str) -> bool:
    (was, order, defaults), (now, new_order, new_defaults) = parameters(old), parameters(new)
    return (new_order[:len(order)] == order and len(now.posonlyargs) <= len(was.posonlyargs) and
            (not was.vararg or (bool(now.vararg) and new_order == order)) and
            (not was.kwarg or bool(now.kwarg)) and
            all(name in new_defaults and value in (None, new_defaults[name])
                for name, value in defaults.items()) and
            all(name in defaults or value is not None for name, value in new_defaults.items()))


def allows(key: str, old: Facts, new: Facts) -> bool:
    if key in old and key in new and "def (" in old[key]:
        (kind, _, was), (new_kind, _, now) = old[key].partition(" ("), new[key].partition(" (")
        return kind == new_kind and takes_old_calls(was, now)
    return more_words(key, old, new)


def subject(key: str) -> str:
    """As the manual writes it, such as Group.close. A constructor goes by its class."""
    return key.removeprefix("weft.").removesuffix(".__init__")


guard = Guard("python", gather, allows, subject)

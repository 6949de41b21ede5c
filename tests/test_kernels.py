"""numba's cache watches only the file that defines a kernel, so a kernel must use nothing from another."""

import ast
from pathlib import Path

import chordpath

DECORATORS = {"compiled", "lean", "njit", "jit", "intrinsic"}


def names_in(nodes):
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def borrowed(source):
    """The names from other files of the package that a kernel reaches, directly or through its own file."""
    tree = ast.parse(source)
    foreign, uses, pending = set(), {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("chordpath"):
            foreign |= {alias.asname or alias.name for alias in node.names}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef):
            uses[node.name] = names_in(node.body + node.args.defaults)
            if names_in(node.decorator_list) & DECORATORS:
                pending.add(node.name)
        elif isinstance(node, ast.Assign):
            uses |= dict.fromkeys(names_in(node.targets), names_in([node.value]))
    reached = set()
    while pending:
        reached |= pending
        pending = {name for user in pending for name in uses.get(user, ())} - reached
    return reached & foreign


def test_no_kernel_uses_a_function_or_a_constant_of_another_file():
    sources = {str(path): path.read_text("utf-8") for path in Path(chordpath.__file__).parent.rglob("*.py")}
    assert {name: names for name, text in sources.items() if (names := borrowed(text))} == {}


def test_the_check_sees_through_constants_and_helpers():
    source = """
from chordpath.other import LIMIT, Shape, helper, unused
HALF = LIMIT / 2
def own(x): return helper(x)
@compiled(fastmath=True)
def kernel(x: Shape): return own(x) + HALF
"""
    assert borrowed(source) == {"LIMIT", "helper"}

"""Rewriting one kernel so that it means the same in plain Python, on lists and on classes with slots.

Numbers are all doubles or Python's integers. A branch that the snapshot can never take is left out. An expression that
names something outside the function gets a `Link`, from which `program.py` knows what else to write.
"""

import ast
import builtins
import inspect
import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, NoReturn, TypeVar

import numpy as np

from tankppo.bot.perception.neighbours import cases, routes
from tankppo.bot.plugins import hooks
from tankppo.errors import UserError
from tankppo.game import quick_trig
from tankppo.match.standalone import kinds, plain, quick, quick_scorer
from tankppo.match.standalone.kinds import INT, UINT64, Kind, is_array, is_record, kind_of, number_letter
from tankppo.ppo import scorer
from tankppo.ppo.nn import product, vectors

N = TypeVar("N", bound=ast.AST)
UNKNOWN: Any = object()

# Those on the left are LLVM instructions, or roundabout ways that only a compiler makes quicker than the plain one.
_STAND_INS: dict[object, Any] = {
    product.multiply: quick.multiply,
    scorer.score: quick_scorer.score,
    cases._measure: quick.measure,
    cases._pick_nearest: quick.pick_nearest,
    cases.blur: quick.blur,
    routes.least_between: quick.least_between,
    hooks._call_at: plain.call_at,
    quick_trig.decay: plain.decay,
}
_SAME_IN_MATH = "sqrt exp log log1p log2 log10 sin cos tan tanh floor ceil fmod hypot copysign degrees radians"
_OF_NUMPY: dict[object, object] = {getattr(np, name): getattr(math, name) for name in _SAME_IN_MATH.split()}
_OF_NUMPY |= {np.arctan2: math.atan2, np.arctan: math.atan, np.arcsin: math.asin, np.arccos: math.acos}
_OF_NUMPY |= {np.abs: abs, np.minimum: min, np.maximum: max, np.rint: round}
_WHOLE = (np.int64, np.int32, np.uint8, np.uint32, np.uint64)


@dataclass(frozen=True)
class Link:
    """To a function, a class or a constant, which is read as `name` or else as `module.name`."""

    value: Any
    name: str
    module: ModuleType | None = None
    arguments: tuple[Kind, ...] = ()  # Of a call, for parameters that have no annotation.


def known(node: ast.AST | None) -> Any:
    """Its value, if that is fixed for the snapshot."""
    return getattr(node, "known", UNKNOWN)


def plain_function(value: Any) -> FunctionType | None:
    """What is written under a kernel's decorator, or a plugin's."""
    function = inspect.unwrap(value) if callable(value) else None
    return function if isinstance(function, FunctionType) else None


def _noted(node: N, kind: Kind = None, value: Any = UNKNOWN, link: Link | None = None) -> N:
    vars(node).update({"kind_held": kind, "link": link}, **({} if value is UNKNOWN else {"known": value}))
    return node


def _literal(value: Any) -> ast.expr:
    return _noted(ast.Constant(value), kinds.of_value(value), value)


def helper(name: str) -> ast.expr:
    return _noted(ast.Name(name, ast.Load()), link=Link(getattr(plain, name), name, plain))


def _call(function: ast.expr, *arguments: ast.expr, kind: Kind = None) -> ast.expr:
    return _noted(ast.Call(function, list(arguments), []), kind)


def _item(array: ast.expr, index: ast.expr, context: ast.expr_context) -> ast.expr:
    return _noted(ast.Subscript(array, index, context), kinds.of_item(kind_of(array), known(index)))


def _masked(number: ast.expr, mask: str, kind: Kind) -> ast.expr:
    return _noted(ast.BinOp(number, ast.BitAnd(), helper(mask)), kind)


def _is_slice(node: ast.expr) -> bool:
    return isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice)


class Lowering(ast.NodeTransformer):
    """`fixed` are all the values of some records in a bot. A plugin's code is held to fewer constructs than ours."""

    def __init__(self, function: FunctionType, fixed: Sequence[Any], is_plugin: bool) -> None:
        self._function, self._is_plugin = function, is_plugin
        self._fixed = fixed
        self._cells = inspect.getclosurevars(function).nonlocals
        self._locals: dict[str, Kind] = {}

    def lower(self, definition: ast.FunctionDef, arguments: Sequence[Kind]) -> ast.FunctionDef:
        for node in ast.walk(definition):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self._locals[node.id] = None
            elif isinstance(node, ast.arg | ast.FunctionDef) and node is not definition:
                self._locals[node.arg if isinstance(node, ast.arg) else node.name] = None
        for index, parameter in enumerate(definition.args.args):
            hinted = kinds.of_hint(self._function.__annotations__.get(parameter.arg))
            self._locals[parameter.arg] = arguments[index] if hinted is None and index < len(arguments) else hinted
        definition.decorator_list, definition.returns = [], None
        self.generic_visit(definition)
        for node in ast.walk(definition):
            if isinstance(node, ast.FunctionDef | ast.If | ast.For | ast.While) and not node.body:
                node.body = [ast.Pass()]
            elif (link := getattr(node, "link", None)) and link.module is plain and link.name in self._locals:
                self._refuse(definition, f"has a variable called {link.name}, and a standalone bot needs that name")
        return definition

    def _refuse(self, node: Any, reason: str) -> NoReturn:
        place = f"{self._function.__code__.co_filename}, line {node.lineno}"
        raise UserError(f"{place}: {self._function.__name__} cannot go in a standalone bot: it {reason}")

    # Names.

    def visit_arg(self, node: ast.arg) -> ast.arg:
        return ast.arg(node.arg)

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        return _literal(node.value)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self._locals:
            return _noted(node, self._locals[node.id])
        if node.id in self._cells:
            value = self._cells[node.id]
            if function := plain_function(value):
                return _noted(node, link=Link(function, function.__name__, inspect.getmodule(function)))
            return self._outer(node, value, node.id, None) if self._is_plugin else _literal(value)
        if node.id not in self._function.__globals__:
            return node
        is_lanes = node.id == "LANES" and not self._is_plugin  # A vector is one number.
        return self._outer(node, 1 if is_lanes else self._function.__globals__[node.id], node.id, None)

    def _outer(self, node: ast.expr, value: Any, name: str, module: ModuleType | None) -> ast.expr:
        """A reference to something that is defined outside the function."""
        if callable(value):
            if stand_in := _STAND_INS.get(value):
                value, name, module = stand_in, stand_in.__name__, None
            value = _OF_NUMPY.get(value) or value
            if getattr(builtins, getattr(value, "__name__", ""), None) is value:
                return ast.Name(getattr(value, "__name__", name), ast.Load())
        if module is math or getattr(value, "__module__", None) == "math":
            name = getattr(value, "__name__", name)
            node = ast.Attribute(ast.Name("math", ast.Load()), name, ast.Load())
            return _noted(node, kinds.of_value(value), value, Link(math, "math"))
        if isinstance(value, ModuleType):
            return _noted(node, value=value)
        if module is np and isinstance(value, float):
            return self._outer(node, value, name, math)
        return _noted(node, kinds.of_value(value), value, Link(value, name, module))

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if ast.unparse(node).endswith(".ctypes.data") and not self._is_plugin:  # Any list is as aligned as another.
            return _literal(0)
        node.value = owner = self.visit(node.value)
        if isinstance(known(owner), ModuleType):
            return self._outer(node, getattr(known(owner), node.attr), node.attr, known(owner))
        if is_array(kind_of(owner)):
            self._refuse(node, f"uses .{node.attr} of an array, which needs numpy")
        kind = kinds.of_field(kind_of(owner), node.attr)
        may_be_fixed = (
            is_record(kind_of(owner)) and number_letter(kind) in ("b", "i") and isinstance(node.ctx, ast.Load)
        )
        records = [each for each in self._fixed if may_be_fixed and each.dtype.names == kind_of(owner).names]
        values = {getattr(record, node.attr).item() for record in records}
        return _noted(node, kind, values.pop() if len(values) == 1 else UNKNOWN)

    # Arrays.

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        if isinstance(node.value, ast.Attribute) and node.value.attr == "shape":
            array = self.visit(node.value.value)
            for _ in range(ast.literal_eval(node.slice)):
                array = _item(array, _literal(0), ast.Load())
            return _call(ast.Name("len", ast.Load()), array, kind=INT)
        array, index = self.visit(node.value), self.visit(node.slice)
        if isinstance(index, ast.Slice):
            is_whole = not (index.upper or index.step) and (not index.lower or known(index.lower) == 0)
            if is_whole and isinstance(node.ctx, ast.Load) and (is_array(kind_of(array)) or not self._is_plugin):
                return array  # A view of all of it. Kernels only read other slices, so a copy serves for those.
            if self._is_plugin and is_array(kind_of(array)) and not is_whole:
                self._refuse(node, "takes a slice of an array, which needs numpy")
            return _noted(ast.Subscript(array, index, node.ctx), kind_of(array))
        *outer, last = index.elts if isinstance(index, ast.Tuple) else [index]
        for each in outer:
            array = _item(array, each, ast.Load())
        if isinstance(last, ast.Slice) or any(isinstance(each, ast.Slice) for each in outer):
            self._refuse(node, "takes a slice of an array, which needs numpy")
        return _item(array, last, node.ctx)

    def visit_Tuple(self, node: ast.Tuple) -> ast.expr:
        self.generic_visit(node)
        return _noted(node, tuple(map(kind_of, node.elts)))

    # Arithmetic.

    def _folded(self, node: ast.expr, operands: list[ast.expr], kind: Kind = None) -> ast.expr:
        if any(is_array(kind_of(operand)) for operand in operands):
            self._refuse(node, "does arithmetic on a whole array, which needs numpy")
        values = {ast.unparse(operand): known(operand) for operand in operands}
        if not all(type(value) in (bool, int, float) for value in values.values()):
            return _noted(node, kind)
        literals = [ast.Constant(known(operand)) for operand in operands]
        formula: ast.expr
        if isinstance(node, ast.Compare):
            formula = ast.Compare(literals[0], node.ops, list(literals[1:]))
        elif isinstance(node, ast.BinOp):
            formula = ast.BinOp(literals[0], node.op, literals[1])
        else:
            formula = ast.UnaryOp(vars(node)["op"], literals[0])
        try:
            return _noted(node, kind, eval(compile(ast.fix_missing_locations(ast.Expression(formula)), "", "eval")))
        except ArithmeticError:
            return _noted(node, kind)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return self._folded(node, [node.operand], kind_of(node.operand))

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        return self._folded(node, [node.left, *node.comparators])

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        kind = kinds.of_result(node.op, kind_of(node.left), kind_of(node.right))
        self._folded(node, [node.left, node.right], kind)
        if isinstance(node.op, ast.Div):
            node.right = _divisor(node.right)
        wraps = kind is UINT64 and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.LShift)
        return _masked(node, "ALL_64_BITS", kind) if wraps else node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        if isinstance(node.func, ast.Attribute) and ast.unparse(node).endswith(".view(np.int32)"):
            return _call(helper("bits_of"), self.visit(node.func.value), kind=INT)
        self.generic_visit(node)
        callee, arguments, link = known(node.func), node.args, getattr(node.func, "link", None)
        name = node.func.id if isinstance(node.func, ast.Name) and not link else None
        if callee is np.float32 or callee is np.float64 or callee is vectors.total:
            return arguments[0]
        if any(callee is each for each in _WHOLE):
            return _whole(callee, arguments[0])
        if callee is vectors.load:
            return _item(arguments[0], arguments[1], ast.Load())
        if name in ("min", "max") and len(arguments) == 2 and not self._is_plugin:
            return _extreme(name, *arguments)
        if link and self._is_at_hand(plain_function(link.value)):
            _noted(node.func, link=Link(link.value, link.name, link.module, tuple(map(kind_of, arguments))))
            return _noted(node, kinds.of_hint(inspect.unwrap(link.value).__annotations__.get("return")))
        if link and link.value is not math and not (isinstance(callee, type) and issubclass(callee, tuple)):
            self._refuse(node, f"calls {ast.unparse(node.func)}, which is neither in its own file nor in `math`")
        if ((link and link.value is math) or name == "abs") and any(
            is_array(kind_of(argument)) for argument in arguments
        ):
            self._refuse(node, "does arithmetic on a whole array, which needs numpy")
        return _noted(node, INT if name in ("int", "len") else None)

    def _is_at_hand(self, function: FunctionType | None) -> bool:
        file = self._function.__code__.co_filename
        return bool(function and (function.__module__.startswith("tankppo.") or function.__code__.co_filename == file))

    # Statements.

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        if (
            isinstance(node.value, ast.Call)
            and self._function.__globals__.get(ast.unparse(node.value.func)) is vectors.store
        ):
            array, at, _, value = map(self.visit, node.value.args)
            return ast.Assign([_item(array, at, ast.Store())], value)
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return node.value and self.visit(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        kind = kinds.of_result(node.op, kind_of(node.target), kind_of(node.value))
        if is_array(kind_of(node.target)) or is_array(kind_of(node.value)):
            self._refuse(node, "does arithmetic on a whole array, which needs numpy")
        if kind is UINT64 and not isinstance(node.op, ast.BitXor):
            return ast.Assign([node.target], _masked(ast.BinOp(node.target, node.op, node.value), "ALL_64_BITS", kind))
        if isinstance(node.op, ast.Div):
            node.value = _divisor(node.value)
        self._bind(node.target, kind)
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        node.value = self.visit(node.value)
        node.targets = [self.visit(target) for target in node.targets]
        pairs: list[tuple[ast.expr, ast.expr]] = []
        for target in node.targets:
            self._bind(target, kind_of(node.value))
            if isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple):
                pairs += zip(target.elts, node.value.elts, strict=True)
            else:
                pairs.append((target, node.value))
        if not any(_is_copied_into(target) for target, _ in pairs):
            return None if ast.unparse(node.targets[0]) == ast.unparse(node.value) and len(pairs) == 1 else node
        for index, (target, _) in enumerate(pairs):
            if any(ast.unparse(target) in ast.unparse(value) for _, value in pairs[index + 1 :]):
                self._refuse(node, "reads an array or a record in the statement that overwrites it")
        return [self._store(node, target, value) for target, value in pairs]

    def _store(self, node: ast.Assign, target: Any, value: ast.expr) -> ast.stmt:
        if not _is_copied_into(target):
            return ast.Assign([target], value)
        if is_record(kind_of(target)):
            return ast.Expr(_call(ast.Attribute(target, "copy_from", ast.Load()), value))
        if not _is_slice(target) or target.slice.upper or is_array(kind_of(value)) or isinstance(kind_of(value), tuple):
            self._refuse(node, "assigns a whole array, which needs numpy")
        return ast.Expr(_call(helper("fill"), target.value, value, *filter(None, [target.slice.lower])))

    def _bind(self, target: ast.expr, kind: Kind) -> None:
        if isinstance(target, ast.Name):
            self._locals[target.id] = kind
        elif isinstance(target, ast.Tuple):
            for index, each in enumerate(target.elts):
                self._bind(each, kinds.of_item(kind, index))

    def visit_For(self, node: ast.For) -> Any:
        node.iter = source = self.visit(node.iter)
        is_range = isinstance(source, ast.Call) and ast.unparse(source.func) == "range"
        if is_range and len(source.args) == 1 and known(source.args[0]) == 0:
            return self._block(node.orelse)
        self._bind(node.target, INT if is_range else kinds.of_item(kind_of(source)))
        node.body, node.orelse = self._block(node.body), self._block(node.orelse)
        return node

    def visit_If(self, node: ast.If) -> Any:
        node.test = _simplified(self.visit(node.test))
        if known(node.test) is not UNKNOWN:
            return self._block(node.body if known(node.test) else node.orelse)
        node.body, node.orelse = self._block(node.body), self._block(node.orelse)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        self.generic_visit(node)
        if known(node.test) is not UNKNOWN:
            return node.body if known(node.test) else node.orelse
        return _noted(node, kind_of(node.body) if kind_of(node.body) is kind_of(node.orelse) else None)

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block = ast.Module(statements, [])
        self.generic_visit(block)
        return block.body


def _is_copied_into(target: ast.expr) -> bool:
    return not isinstance(target, ast.Name) and (is_record(kind_of(target)) or is_array(kind_of(target)))


def _simplified(test: ast.expr) -> ast.expr:
    """A condition without its known parts. Those of kernels have no side effects."""
    if not isinstance(test, ast.BoolOp):
        return test
    deciding, parts = isinstance(test.op, ast.Or), [_simplified(part) for part in test.values]
    if any(known(part) is not UNKNOWN and bool(known(part)) == deciding for part in parts):
        return _literal(deciding)
    test.values = [part for part in parts if known(part) is UNKNOWN]
    return test if len(test.values) > 1 else test.values[0] if test.values else _literal(not deciding)


def _divisor(node: ast.expr) -> ast.expr:
    if known(node) is not UNKNOWN and known(node):
        return node
    return ast.BoolOp(ast.Or(), [node, helper("TINY")])


def _whole(cast: Any, number: ast.expr) -> ast.expr:
    """Kernels rely on wrapping only in the two wide unsigned types."""
    if isinstance(known(number), int) and known(number) >= 0:
        return _noted(number, np.dtype(cast), known(number), getattr(number, "link", None))
    if number_letter(kind_of(number)) not in ("i", "u"):
        number = _call(ast.Name("int", ast.Load()), number, kind=INT)
    if cast in (np.uint32, np.uint64):
        return _masked(number, "ALL_64_BITS" if cast is np.uint64 else "ALL_32_BITS", np.dtype(cast))
    return number


def _extreme(name: str, one: ast.expr, other: ast.expr) -> ast.expr:
    """The built-in `min` and `max` are slow."""
    kind = kinds.of_result(ast.Add(), kind_of(one), kind_of(other))
    if all(isinstance(each, ast.Name | ast.Constant) for each in (one, other)):
        return _noted(ast.IfExp(ast.Compare(other, [ast.Lt() if name == "min" else ast.Gt()], [one]), other, one), kind)
    return _call(helper("lesser" if name == "min" else "greater"), one, other, kind=kind)

"""xDSL's parser, mended where it would lose what a module says, or take too long to read it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from xdsl.dialects import func, llvm
from xdsl.dialects.builtin import ArrayAttr, DenseIntOrFPElementsAttr, DictionaryAttr
from xdsl.ir import Attribute, Operation
from xdsl.parser import Parser
from xdsl.utils.mlir_lexer import MLIRTokenKind

_ParsedT = TypeVar("_ParsedT")

_NOT_A_SPLAT = (MLIRTokenKind.L_SQUARE, MLIRTokenKind.STRING_LIT, MLIRTokenKind.GREATER)


class MendedParser(Parser):
    _starts_function = False
    """True if the next list in parentheses is that of a function's parameters."""
    _parameters: Sequence[dict[str, Attribute]] = ()
    _latest_dictionary: dict[str, Attribute] | None = None

    def parse_dense_int_or_fp_elements_attr(self, type: Any) -> DenseIntOrFPElementsAttr:
        """Parses a splat's value once, where xDSL converts it anew for each element."""
        start = self.pos
        self.parse_punctuation("<", " in dense attribute")
        if self._current_token.kind in _NOT_A_SPLAT:
            self._resume_from(start)
            return super().parse_dense_int_or_fp_elements_attr(type)
        (element,), _ = self._parse_tensor_literal()
        self.parse_punctuation(">", " in dense attribute")
        if type is None:
            self.parse_punctuation(":", " in dense attribute")
            type = self._parse_dense_literal_type()
        values: list[Any] = [element.to_type(self, type.element_type)]
        return DenseIntOrFPElementsAttr.from_list(type, values)

    def parse_operation(self) -> Operation:
        """Keeps the attributes of an unnamed parameter, as in `@f(i8 {llvm.zeroext})`."""
        outer, self._parameters = self._parameters, ()
        self._starts_function = self._current_token.text in (func.FuncOp.name, llvm.FuncOp.name)
        op = super().parse_operation()
        parameters, self._parameters = self._parameters, outer
        if isinstance(op, func.FuncOp | llvm.FuncOp) and op.arg_attrs is None and any(parameters):
            count = len(op.function_type.inputs)  # A `...` may follow.
            op.arg_attrs = ArrayAttr(map(DictionaryAttr, parameters[:count]))
        return op

    def parse_comma_separated_list(
        self, delimiter: Parser.Delimiter, parse: Callable[[], _ParsedT], context_msg: str = ""
    ) -> list[_ParsedT]:
        if not self._starts_function:
            return super().parse_comma_separated_list(delimiter, parse, context_msg)
        self._starts_function = False
        parameters = self._parameters = list[dict[str, Attribute]]()

        def parse_parameter() -> _ParsedT:
            self._latest_dictionary = None
            parsed = parse()
            parameters.append(self._latest_dictionary or {})
            return parsed

        return super().parse_comma_separated_list(delimiter, parse_parameter, context_msg)

    def parse_optional_dictionary_attr_dict(self) -> dict[str, Attribute]:
        # After a location xDSL looks for a second dictionary, only to reject it.
        parsed = super().parse_optional_dictionary_attr_dict()
        self._latest_dictionary = parsed or self._latest_dictionary
        return parsed

"""xDSL's lexer, mended where it would take too long, misread a string or explain itself badly."""

import re
from contextlib import suppress

from xdsl.utils.exceptions import ParseError
from xdsl.utils.lexer import Position, Span, Token
from xdsl.utils.mlir_lexer import MLIRLexer, MLIRToken, MLIRTokenKind, StringLiteral

# The group is atomic since, in Python 3.11.2, a possessive repeat keeps half of a failed escape.
_OPEN_STRING = re.compile(r'"(?>[^"\\\n\v\f]+|\\(?:["nt\\]|[0-9A-Fa-f]{2}))*+')


class MendedLexer(MLIRLexer):
    # xDSL's patterns backtrack. That takes memory for each line of comments, and time exponential
    # in the length of a string that is not closed.
    _whitespace_regex = re.compile(r"(?://[^\n]*+|\s++)*+", re.ASCII)
    _unescaped_characters_regex = re.compile(_OPEN_STRING.pattern + '"')

    def lex(self) -> MLIRToken:
        try:
            token = super().lex()
        except ParseError as error:
            if (first := self.input.at(error.span.start)) == '"':
                raise self._bad_string(error.span.start) from None
            if first in ("#", "!", "^", "%"):
                cause = f"expected a name after {first}, of ASCII letters, digits and _$.-"
                raise ParseError(error.span, cause) from None
            raise
        if token.kind is MLIRTokenKind.CARET_IDENT and (name := token.text[1:]).isdigit():
            raise ParseError(token.span, f"xDSL needs a block to have a name, such as ^bb{name}")
        # xDSL takes a string for raw bytes if it has both an escape and text beyond ASCII.
        if token.kind is MLIRTokenKind.BYTES_LIT:
            with suppress(UnicodeDecodeError):
                StringLiteral.from_span(token.span).bytes_contents.decode()
                return Token(MLIRTokenKind.STRING_LIT, token.span)
        return token

    def is_only_comments(self) -> bool:
        return self._whitespace_regex.fullmatch(self.input.content) is not None

    def _bad_string(self, start: Position) -> ParseError:
        valid = _OPEN_STRING.match(self.input.content, start)
        assert valid is not None
        if self.input.at(end := valid.end()) == "\\":
            cause = r"the escapes in a string are \n, \t, \", \\ and two hex digits, as in \0D"
            return ParseError(Span(end, end, self.input), cause)
        return ParseError(Span(start, end, self.input), "the string is not closed on its line")

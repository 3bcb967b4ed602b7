#pragma once

#include "compiler/ptx/ast.h"
#include "image/syntax/lexer.h"

namespace heddle::ptx {

/// The `p` or `!p` after `@`.
Operand read_guard(Lexer& lexer);

/// Reads from after the opcode through the semicolon. Any opcode is accepted: what it means is for lowering to say.
Instruction read_instruction(Lexer& lexer, const Token& opcode);

}  // namespace heddle::ptx

//! Typed grants for firn: the schema, the decoder, the stack and its judgments.

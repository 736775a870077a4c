//! The checker and the `vaxeq` command.

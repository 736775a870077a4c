//! What a program finds on VMS when it is linked and run: the run-time library, and the tables that
//! the message and command definition utilities make. All of it is MACRO, or is turned into MACRO.

pub mod library;
pub mod utility;

// Makes a struct of the data from a comment with BEGIN STRUCTURE, up to one with END STRUCTURE or
// to an equate of their size. The first label names the whole.
const TYPES = #{ ".BYTE": "uint8_t", ".BLKB": "char", ".WORD": "int16_t", ".BLKW": "int16_t",
                 ".LONG": "int32_t", ".BLKL": "int32_t", ".ADDRESS": "uint32_t", ".ASCII": "char" };
const WIDTHS = #{ char: 1, uint8_t: 1, int16_t: 2, int32_t: 4, uint32_t: 4 };

// First mark what belongs to a structure, and take the markers out of the comments.
let is_open = false;
for s in statements() {
    let comment = s.comment;
    let begins = "BEGIN STRUCTURE" in comment;
    if !is_open && !begins { continue; }
    is_open = s.operator != "=" && "END STRUCTURE" !in comment;
    s.mark = #{ begins: begins, ends: !is_open };
    comment.replace("BEGIN STRUCTURE", "");
    comment.replace("END STRUCTURE", "");
    comment.trim();
    s.set_comment(comment);
}
if is_open { throw "a structure is never closed"; }

let first;
let object;
let parts;
let fillers;
for s in statements().filter(|s| s.mark != ()) {
    if s.mark.begins { object = ""; parts = []; fillers = 0; }
    let labels = s.labels;
    if object == "" && labels.len() > 0 { first = s; object = labels.shift().to_lower(); }
    if s.size > 0 {
        let element = TYPES[s.operator] ?? throw `${s.operator} cannot be in a structure`;
        let count = s.size / WIDTHS[element];
        let type = if count > 1 { array_of(ctype(element), count) } else { ctype(element) };
        let member = labels.pop() ?? { fillers += 1; `filler${fillers - 1}` };
        parts.push(s.part(member.to_lower(), type));
    }
    if s.mark.ends {
        first.structure(object, name(object + "_tag"), parts);
        if s.operator == "=" { s.replace(define(s.symbol, size_of(struct_type(object + "_tag")))); }
    }
}

// Makes a struct of the data from a comment with BEGIN STRUCTURE, up to one with END STRUCTURE or
// to an equate of their size. The first label names the whole.
let is_open = false;
let first;
let object;
let parts;
let fillers;
for s in statements() {
    let comment = s.comment;
    if "BEGIN STRUCTURE" in comment {
        is_open = true;
        object = "";
        parts = [];
        fillers = 0;
        s.set_comment(comment - "BEGIN STRUCTURE");
    }
    if !is_open { continue; }

    let label = s.symbol.to_lower();
    if object == "" && label != "" {
        first = s;
        object = label;
        label = "";
    }
    let operator = s.operator;
    if s.size > 0 {
        if label == "" {
            label = "filler" + fillers;
            fillers += 1;
        }
        // The site keeps text in its blocks of bytes. Other members have their usual types.
        parts.push(if operator == ".BLKB" { s.part(label, array_of(ctype("char"), s.size)) } else { s.part(label) });
    }

    if operator == "=" {
        s.replace(define(s.symbol, size_of(struct_type(object + "_tag"))));
    } else if "END STRUCTURE" in comment {
        s.set_comment(comment - "END STRUCTURE");
    } else {
        continue;
    }
    first.structure(object, name(object + "_tag"), parts);
    is_open = false;
}
if is_open { throw "a structure is never closed"; }

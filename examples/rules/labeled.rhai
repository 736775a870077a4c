// Makes a struct of the data from a comment with BEGIN STRUCTURE, up to one with END STRUCTURE or
// to an equate of their size. The first label names the whole.
let text = ctype("char");
let byte = ctype("uint8_t");
let word = ctype("int16_t");
let long = ctype("int32_t");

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
        let type = switch operator {
            ".ASCII" | ".BLKB" => array_of(text, s.size),
            ".BYTE" => if s.size > 1 { array_of(byte, s.size) } else { byte },
            ".WORD" | ".BLKW" => if s.size > 2 { array_of(word, s.size / 2) } else { word },
            ".LONG" | ".BLKL" => if s.size > 4 { array_of(long, s.size / 4) } else { long },
            ".ADDRESS" => [],
            _ => throw `${operator} cannot be in a structure`,
        };
        if label == "" {
            label = "filler" + fillers;
            fillers += 1;
        }
        parts.push(s.part(label, type));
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

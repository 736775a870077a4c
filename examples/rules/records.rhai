// Turns the site's RECORD, FIELD and ENDRECORD macros into structs.
let types = #{ BYTE: "uint8_t", WORD: "int16_t", LONG: "int32_t", TEXT: "char" };
let tag = "";
let fields = [];

for s in statements(["RECORD", "FIELD", "ENDRECORD"]) {
    switch s.operator {
        "RECORD" => {
            tag = s.operands[0].to_lower();
            fields = [];
        }
        "FIELD" => {
            let arguments = s.operands;
            let type = ctype(types[arguments[1].to_upper()]);
            let count = parse_int(arguments[2]);
            if count > 1 {
                type = array_of(type, count);
            }
            fields.push(offset_field(arguments[0], field(arguments[0].to_lower(), type)));
        }
        "ENDRECORD" => s.record(tag, fields),
    }
}

// Turns LOG LEVEL,<TEXT>,VALUE, which is six instructions, into one call of log_event.
let calls = statements("LOG");

if calls.len() > 0 {
    let long = ctype("uint32_t");
    let parameters = [field("level", long), field("message", long), field("value", long)];
    let body = [call_routine("SITE_LOG", name("level"), name("message"), name("value"))];
    calls[0].declare(function("log_event", ctype("void"), parameters, body));
}

for s in calls {
    // The macro pushes its arguments last first.
    let pushes = s.expansion.filter(|inner| inner.operator in ["PUSHL", "PUSHAQ"]);
    s.replace(invoke("log_event", pushes[2].operand(0), pushes[1].operand(0), pushes[0].operand(0)));
    s.set_comment(s.operands[1]);
}

// The site's convention: no facility prefix or type letter on what is private to a module,
// and `payroll_` for PAY$ on what is not.
for each in symbols() {
    let parts = each.name.split("$");
    if each.kind == "equate" || parts.len() != 2 || parts[0] != "PAY" {
        continue;
    }
    let rest = parts[1].to_lower();
    if each.is_global || each.kind == "external" {
        rename(each.name, name("payroll_" + rest));
    } else {
        let has_letter = rest.index_of("_") == 1;
        rename(each.name, name(if has_letter { rest.sub_string(2) } else { rest }));
    }
}

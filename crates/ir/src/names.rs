//! A function's names, from the linker's down to the bare one that a call has.

mod itanium;
mod patterns;

pub use patterns::Patterns;

/// With its parameters, if it has them, as `c++filt` prints it. A symbol stays as it is if it is not mangled, or its
/// name is too long.
pub fn demangle(symbol: &str) -> String {
    // A Fortran module's procedure, as debuggers name it.
    if let Some((module, name)) = symbol.strip_prefix("__").and_then(|rest| rest.split_once("_MOD_")) {
        return format!("{module}::{name}");
    }
    itanium::demangle(symbol).unwrap_or_else(|| symbol.to_owned())
}

/// A demangled name without what its source leaves unsaid: ABI tags, and the standard library's usual arguments.
pub fn short(name: &str) -> String {
    const USUAL: [&str; 6] = ["allocator", "char_traits", "less", "hash", "equal_to", "default_delete"];
    let (mut short, mut rest) = (String::new(), name);
    // For each bracket that is open, whether it is that of a template of the standard library.
    let mut is_standard = Vec::new();
    while let Some(character) = rest.chars().next() {
        let is_usual = |after: &str| USUAL.iter().any(|usual| after.split('<').next() == Some(usual));
        let unsaid = match character {
            '[' if rest.starts_with("[abi:") => rest.find(']').map(|end| end + 1),
            '_' if short.ends_with("std::") && rest.starts_with("__cxx11::") => Some("__cxx11::".len()),
            ',' if is_standard.last() == Some(&true)
                && rest.strip_prefix(", std::").is_some_and(is_usual) =>
            {
                end_of_template(rest)
            }
            ' ' if rest.starts_with(" >") => Some(1),
            _ => None,
        };
        if let Some(length) = unsaid {
            rest = &rest[length..];
            continue;
        }
        match character {
            '<' | '(' => {
                let template = short.rsplit([' ', '<', '(']).next().unwrap_or_default();
                is_standard.push(character == '<' && template.starts_with("std::"));
            }
            '>' | ')' => _ = is_standard.pop(),
            _ => {}
        }
        short.push(character);
        rest = &rest[character.len_utf8()..];
    }
    itanium::ABBREVIATED.iter().fold(short, |short, (name, _)| {
        short.replace(&format!("std::basic_{name}<char>"), &format!("std::{name}"))
    })
}

fn end_of_template(text: &str) -> Option<usize> {
    let mut depth = 0;
    let closes = |(_, bracket): &(usize, &str)| {
        depth += if *bracket == "<" { 1 } else { -1 };
        depth == 0
    };
    text.match_indices(['<', '>']).find(closes).map(|(at, _)| at + 1)
}

/// The parameters end at the last bracket, and may have brackets of their own.
pub fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    for (at, bracket) in name.rmatch_indices(['(', ')']) {
        depth += if bracket == ")" { 1 } else { -1 };
        if depth == 0 {
            return &name[..at];
        }
    }
    name
}

/// A scope of a name, or its last part.
#[derive(Default)]
pub struct Part {
    pub bare: String,
    /// With any template arguments and tags.
    pub whole: String,
}

/// `ns`, `Box<long>` and `get<int>` of `int ns::Box<long>::get<int>`, which has lost its parameters.
pub fn parts(declarator: &str) -> Vec<Part> {
    let (mut parts, mut part, mut depth, mut rest) = (Vec::new(), Part::default(), 0_usize, declarator);
    while let Some(character) = rest.chars().next() {
        let word = operator(rest).filter(|_| part.whole.is_empty());
        let text = word.unwrap_or(&rest[..character.len_utf8()]);
        let is_separator = depth == 0 && !rest.starts_with(" <");
        rest = &rest[text.len()..];
        match text {
            ":" if is_separator => {
                parts.extend(Some(std::mem::take(&mut part)).filter(|part| !part.whole.is_empty()));
                continue;
            }
            // All before it was the return type.
            " " if is_separator && part.whole != "(anonymous" => {
                (parts, part) = Default::default();
                continue;
            }
            " " if !is_separator => {}
            "<" | "[" => depth += 1,
            ">" | "]" => depth = depth.saturating_sub(1),
            // The parameters of the function that a lambda is in.
            "(" if !part.whole.is_empty() => depth += 1,
            ")" if depth > 0 => depth -= 1,
            _ if depth == 0 => part.bare += text,
            _ => {}
        }
        part.whole += text;
    }
    parts.push(part);
    parts
}

/// The operator's name that `text` begins with, whose signs and spaces are no template's or return type's.
fn operator(text: &str) -> Option<&str> {
    let rest = text.strip_prefix("operator")?;
    let length = match rest.as_bytes().first()? {
        // `operator new`, or a conversion.
        b' ' => rest.find("[abi:").unwrap_or(rest.len()),
        _ => ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "[]", "()", "<", ">"]
            .into_iter()
            .find(|sign| rest.starts_with(sign))?
            .len(),
    };
    Some(&text[.."operator".len() + length])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_of_gigabytes_stays_mangled() {
        // Each type is `W` of ten of the one before.
        let nested = |levels: usize| {
            let repeats: String = (1..levels).map(|level| format!("S{level:X}_").repeat(9) + "EE").collect();
            format!("_Z1fI1WIJ{}iiiiiiiiiiEE{repeats}EvT_", "S0_IJ".repeat(levels - 1))
        };
        assert_eq!(demangle(&nested(2)).matches("int").count(), 200);
        assert_eq!(demangle(&nested(9)), nested(9));
        // Nothing is printed while the return type is searched for a pack.
        let searched = nested(15).replace("EvT_", "EDpSF_v");
        assert_eq!(demangle(&searched), searched);
    }

    #[test]
    fn a_short_name_is_the_one_in_the_source() {
        let cases = [
            ("_ZN3geo5labelB5cxx11Ei", "geo::label(int)"),
            ("_Z5parseRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "parse(std::string const&)"),
            (
                "_Z1fSt3mapIiSt6vectorIiSaIiEESt4lessIiESaISt4pairIKiS2_EEE",
                "f(std::map<int, std::vector<int>>)",
            ),
            ("_Z4dumpRSoRSi", "dump(std::ostream&, std::istream&)"),
            ("__solver_MOD_step", "solver::step"),
            ("_Z1giSaIiE", "g(int, std::allocator<int>)"),
            ("_Z1h3BoxIiSt4lessIiEE", "h(Box<int, std::less<int>>)"),
        ];
        for (symbol, expected) in cases {
            assert_eq!(short(&demangle(symbol)), expected);
        }
    }
}

//! The rules that `-MD` writes. A header that only one target includes must still cause a rebuild.

use bstr::ByteSlice;
use rustc_hash::FxHashSet;

/// Where the first rule ends.
fn rule_end(rules: &[u8]) -> usize {
    rules.find_iter("\n").find(|&end| !rules[..end].ends_with(b"\\")).unwrap_or(rules.len())
}

/// The first rule's prerequisites, still escaped.
fn prerequisites(rules: &[u8]) -> Vec<&[u8]> {
    let (rule, mut start, mut words) = (&rules[..rule_end(rules)], 0, Vec::new());
    for end in rule.find_iter(" ").filter(|&end| !rule[..end].ends_with(b"\\")).chain([rule.len()]) {
        words.push(&rule[std::mem::replace(&mut start, end + 1)..end]);
    }
    words
        .into_iter()
        .skip_while(|word| !word.ends_with(b":"))
        .skip(1)
        .filter(|word| *word != b"\\\n")
        .collect()
}

/// `rules`, with what only `others` depend on. `are_phony` adds a rule for each, as `-MP` does.
pub fn merged(rules: &[u8], others: &[Vec<u8>], are_phony: bool) -> Vec<u8> {
    let mut known: FxHashSet<_> = prerequisites(rules).into_iter().collect();
    let (first, mut rest) = (&rules[..rule_end(rules)], rules[rule_end(rules)..].to_vec());
    let mut text = first.to_vec();
    for file in others.iter().flat_map(|other| prerequisites(other)).filter(|file| known.insert(file)) {
        text.extend([b" \\\n ", file].concat());
        rest.extend(if are_phony { [file, b":\n"].concat() } else { Vec::new() });
    }
    [text, rest].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_of_another_build_joins_the_first_rule() {
        let other = b"a.o a.d: a.c \\\n my\\ avx.h \\\n b.h\nmy\\ avx.h:\nb.h:\n".to_vec();
        let merged = merged(b"a.o a.d: a.c b.h\nb.h:\n", &[other.clone(), other], true);
        assert_eq!(merged.as_bstr(), "a.o a.d: a.c b.h \\\n my\\ avx.h\nb.h:\nmy\\ avx.h:\n");
    }
}

//! Shell patterns, and the names by which one can pick a function.

use glob::Pattern;

use super::{demangle, parts, short, without_parameters};

/// In scopes. All the tails of a name would take time in the square of its length.
const LONGEST_TAIL: usize = 32;

/// Each pattern also stands for itself, so `operator[]` needs no quoting.
pub struct Patterns(Vec<(String, Option<Pattern>)>);

impl<T: Into<String>> FromIterator<T> for Patterns {
    fn from_iter<I: IntoIterator<Item = T>>(patterns: I) -> Self {
        let compile = |text: String| (text.clone(), Pattern::new(&text).ok());
        Self(patterns.into_iter().map(T::into).map(compile).collect())
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|(text, glob)| text == name || glob.as_ref().is_some_and(|glob| glob.matches(name)))
    }

    /// A copy or a part that was split off, such as `f.constprop.0` or `f.loop.1`, also goes by the names of `f`.
    pub fn match_symbol(&self, symbol: &str) -> bool {
        let origins = symbol.match_indices('.').take(LONGEST_TAIL).map(|(dot, _)| &symbol[..dot]);
        let mut symbols = origins.filter(|origin| !origin.is_empty()).chain([symbol]);
        !self.is_empty() && symbols.any(|symbol| self.match_function(&demangle(symbol), symbol))
    }

    /// `name` is demangled. It may be given whole or as reports shorten it, without its parameters, or bare with any of its inner scopes.
    pub fn match_function(&self, name: &str, symbol: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let declarator = without_parameters(name);
        let (bare, whole): (Vec<_>, Vec<_>) =
            parts(declarator).into_iter().map(|part| (part.bare, part.whole)).unzip();
        let starts = (0..bare.len()).filter(|&first| first == 0 || bare.len() - first <= LONGEST_TAIL);
        let mut tails = starts.flat_map(|first| [bare[first..].join("::"), whole[first..].join("::")]);
        [name, symbol, declarator, &short(name)].into_iter().any(|spelling| self.matches(spelling))
            || tails.any(|tail| self.matches(&tail))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_goes_by_each_name_that_its_source_has_for_it() {
        let cases = [
            ("parse", "parse", "pars"),
            ("each(void (*)(int), int)", "each", "int"),
            ("apply(std::function<void (int)> const&)", "apply", "function"),
            ("geo::Box::label[abi:cxx11]() const", "Box::label", "Box"),
            ("(anonymous namespace)::helper(int)", "(anonymous namespace)::helper", "namespace"),
            ("std::pair<int, int> geo::twice<int>(int)", "geo::twice", "pair"),
            ("void scale<float>(float*)", "scale<float>", "scale<int>"),
            ("geo::Stack<std::byte>::pop()", "Stack<std::byte>::pop", "byte*"),
            ("run(int, char)::{lambda(int, int)#1}::operator()(int, int) const", "run::*", "char*"),
            ("Stack<long>::push(long const&)", "Stack::push", "long"),
            ("Grid::operator[](unsigned long)", "operator[]", "operator"),
            ("Grid::operator()(int, int) const", "Grid::operator()", "operator"),
            ("bool geo::operator< <int>(Box<int>, Box<int>)", "geo::operator<", "geo::operator"),
            ("Box::operator bool() const", "operator bool", "bool"),
            ("count(int) [clone .actor]", "count", "actor"),
        ];
        for (name, right, wrong) in cases {
            let picks = |pattern| Patterns::from_iter([pattern]).match_function(name, "_Z");
            assert!(picks(name) && picks(right) && !picks(wrong), "{name}");
        }
    }

    #[test]
    fn a_copy_goes_by_the_names_of_its_original() {
        let picks = |pattern, symbol| Patterns::from_iter([pattern]).match_symbol(symbol);
        assert!(picks("mix", "mix.isra.0") && picks("mix.part.0", "mix.part.0.loop.1"));
        assert!(
            ["geo::mix(int)", "mix", "_ZN3geo3mixEi"].iter().all(|name| picks(name, "_ZN3geo3mixEi.isra.0"))
        );
        assert!(!picks("mix.isra.0", "mix") && !picks("isra", "mix.isra.0") && !picks("mi", "mix.isra.0"));
    }

    #[test]
    fn a_name_of_very_many_scopes_is_matched_whole_or_by_a_short_tail() {
        let name = format!("int {}f()", "a::".repeat(100_000));
        let picks = |scopes| Patterns::from_iter(["a::".repeat(scopes) + "f"]).match_function(&name, "_Z");
        assert_eq!([31, 32, 100_000].map(picks), [true, false, true]);
    }
}

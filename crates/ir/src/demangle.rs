//! Linker names as the source has them.

/// With its parameters, if it has them. A name that is not mangled stays as it is.
pub fn demangle(symbol: &str) -> String {
    demangle_with(symbol, &Default::default())
}

/// As [`demangle`], without parameters or a return type.
pub(crate) fn bare_name(symbol: &str) -> String {
    demangle_with(symbol, &cpp_demangle::DemangleOptions::new().no_params().no_return_type())
}

fn demangle_with(symbol: &str, options: &cpp_demangle::DemangleOptions) -> String {
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok()).flatten();
    parsed.and_then(|parsed| parsed.demangle(options).ok()).unwrap_or_else(|| symbol.to_owned())
}

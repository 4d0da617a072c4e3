//! The function templates that no unit instantiates. They have no code, so they have no paths either.

use std::collections::BTreeMap;
use std::path::Path;

use crate::Data;
use crate::editions::Editions;
use crate::record::Template;

/// Each with its file, by file and line.
pub fn uninstantiated<'a>(data: &'a Data, editions: &Editions) -> Vec<(&'a Path, &'a Template)> {
    let mut templates = BTreeMap::<_, Option<&Template>>::new();
    let units = data.units.values().filter(|unit| !unit.record.templates.is_empty());
    for unit in units.filter(|unit| !editions.is_replaced(unit)) {
        for template in &unit.record.templates {
            let source = &unit.record.sources[template.line.source as usize];
            if editions.is_latest(source) && !data.deleted.contains(source.path()) {
                let known = templates.entry((source.path(), template.line.number, template.column));
                known.or_insert(Some(template)).take_if(|_| template.is_instantiated);
            }
        }
    }
    templates.into_iter().filter_map(|((file, ..), template)| Some((file, template?))).collect()
}

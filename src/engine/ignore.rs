//! Which findings the owners of their causes have accepted.

use crate::model::Snapshot;
use crate::rules::{Finding, accepted_rules};

/// Only a cause can accept a finding. One victim must not be able to hide it from the others.
pub fn is_ignored(snapshot: &Snapshot, finding: &Finding) -> bool {
    let annotations = finding.objects.iter().filter_map(|id| accepted_rules(snapshot, id));
    annotations.flat_map(|value| value.split(',')).map(str::trim).any(|rule| rule == "*" || rule == finding.rule)
}

#[cfg(test)]
mod tests {
    use crate::{engine, fixture};

    #[test]
    fn no_caller_of_the_engine_is_given_an_ignored_finding() {
        let counts = |annotations: &str| {
            let seed = include_str!("../../tests/scenarios/hibernated-seed.yaml").replace("LAB_CA", "''");
            let name = "name: gardener-extension-provider-azure";
            let snapshot = fixture::snapshot(&seed.replace(name, &format!("{name}, annotations: {annotations}")));
            [engine::findings, engine::check, engine::unfiltered].map(|run| fixture::analyse(&snapshot, run).len())
        };
        assert_eq!(counts("{}"), [1, 1, 1]);
        assert_eq!(counts("{extguard.dev/ignore: cold-start-cycle}"), [0, 0, 1]);
    }
}

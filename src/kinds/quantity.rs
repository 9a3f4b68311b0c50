//! Amounts of resources, such as `500m` of a CPU or `2Gi` of memory.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Field, Known};
use crate::model::Text;

/// By the name of the resource, in thousandths of its unit. One that does not parse is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quantities(pub BTreeMap<Text, i64>);

impl Field for Quantities {
    fn read(value: &Value) -> Known<Self> {
        let mut amounts = BTreeMap::new();
        for (resource, written) in Value::read(value)?.as_object().into_iter().flatten() {
            let amount = match written {
                Value::String(text) => thousandths(text),
                other => thousandths(&other.to_string()),
            };
            amounts.extend(amount.map(|amount| (Text::from(resource), amount)));
        }
        Ok(Quantities(amounts))
    }
}

impl Quantities {
    pub fn add(&mut self, other: &Quantities) {
        for (resource, amount) in &other.0 {
            let sum = self.0.entry(resource.clone()).or_default();
            *sum = sum.saturating_add(*amount);
        }
    }

    /// The most that a pod's containers use at one time. Each init container comes with whether it is a sidecar, which
    /// goes on running beside those after it.
    pub fn peak(
        init_containers: impl Iterator<Item = (Quantities, bool)>,
        containers: impl Iterator<Item = Quantities>,
    ) -> Quantities {
        let (mut running, mut peak) = (Quantities::default(), Quantities::default());
        for (own, is_sidecar) in init_containers {
            let mut meanwhile = running.clone();
            meanwhile.add(&own);
            peak.raise_to(&meanwhile);
            if is_sidecar {
                running = meanwhile;
            }
        }
        for own in containers {
            running.add(&own);
        }
        running.raise_to(&peak);
        running
    }

    /// These, and the default for each resource that they do not name.
    pub fn or(self, defaults: &Quantities) -> Quantities {
        let mut all = defaults.clone();
        all.0.extend(self.0);
        all
    }

    /// Only the resources that both name are compared.
    pub fn is_at_most(&self, upper: &Quantities) -> bool {
        self.0.iter().all(|(resource, amount)| upper.0.get(resource).is_none_or(|most| amount <= most))
    }

    /// Keeps the larger amount of each resource.
    pub fn raise_to(&mut self, other: &Quantities) {
        for (resource, amount) in &other.0 {
            let larger = self.0.entry(resource.clone()).or_default();
            *larger = (*larger).max(*amount);
        }
    }
}

/// Rounds up, as the API server does. Whole numbers are used throughout, since `0.1` three times must equal `0.3`.
fn thousandths(text: &str) -> Option<i64> {
    let text = text.trim().trim_start_matches('+');
    let (number, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let (power_of_two, power_of_ten): (u32, i32) = match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
    };
    let shift = power_of_ten + 3 - i32::from(u8::try_from(fraction.len()).ok()?);
    let (amount, scale) = (digits.saturating_mul(1 << power_of_two), 10u128.saturating_pow(shift.unsigned_abs()));
    let amount = if shift >= 0 { amount.saturating_mul(scale) } else { amount.div_ceil(scale) };
    Some(i64::try_from(amount).unwrap_or(i64::MAX))
}

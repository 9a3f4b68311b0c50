//! The workloads that show any sign of being a finalizer's controller, found without a look at the others.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use super::attribution::account_of;
use super::drivers::program_of;
use crate::kinds::{Workload, WorkloadList};
use crate::model::{FastMap, ObjectRef, Text, View};
use crate::packs::deletion::Controller;

/// The values are positions in the list.
pub struct Suspects {
    list: Rc<WorkloadList>,
    by_account: FastMap<ObjectRef, Vec<usize>>,
    /// By the workload's own name, and those of the programs in its images.
    by_name: FastMap<Text, Vec<usize>>,
    /// By the address of the pack's entry.
    by_pack: RefCell<FastMap<*const Controller, Vec<usize>>>,
}

impl Suspects {
    pub fn of(view: &View) -> Rc<Suspects> {
        let list = WorkloadList::of(view, "");
        view.derived(&Workload::KINDS, || {
            let mut by_account: FastMap<ObjectRef, Vec<usize>> = FastMap::default();
            let mut by_name: FastMap<Text, Vec<usize>> = FastMap::default();
            for (position, workload) in list.all.iter().enumerate() {
                by_account.entry(account_of(workload)).or_default().push(position);
                by_name.entry(workload.id.name.clone()).or_default().push(position);
                for image in workload.pod.images.iter().flatten() {
                    by_name.entry(program_of(image).into()).or_default().push(position);
                }
            }
            Suspects { list, by_account, by_name, by_pack: RefCell::default() }
        })
    }

    /// Those that run as one of the accounts.
    pub fn running_as<'a>(&self, accounts: impl IntoIterator<Item = &'a ObjectRef>) -> Vec<&Arc<Workload>> {
        self.at(self.positions_of(accounts))
    }

    /// The same, with those that have the name of the field manager, and those that a pack knows as the controller.
    pub fn with_any_sign<'a>(
        &self,
        view: &View,
        accounts: impl IntoIterator<Item = &'a ObjectRef>,
        manager: &str,
        known: Option<&Controller>,
    ) -> Vec<&Arc<Workload>> {
        let mut positions = self.positions_of(accounts);
        positions.extend(self.by_name.get(manager).into_iter().flatten());
        if let Some(known) = known {
            let is_it = |workload: &Workload| view.snapshot.get(&workload.id).is_some_and(|each| known.runs_as(each));
            let mut by_pack = self.by_pack.borrow_mut();
            let named = by_pack.entry(std::ptr::from_ref(known)).or_insert_with(|| {
                self.list.all.iter().enumerate().filter(|(_, each)| is_it(each)).map(|(position, _)| position).collect()
            });
            positions.extend(named.iter());
        }
        self.at(positions)
    }

    fn positions_of<'a>(&self, accounts: impl IntoIterator<Item = &'a ObjectRef>) -> BTreeSet<usize> {
        accounts.into_iter().filter_map(|account| self.by_account.get(account)).flatten().copied().collect()
    }

    fn at(&self, positions: BTreeSet<usize>) -> Vec<&Arc<Workload>> {
        positions.into_iter().filter_map(|position| self.list.all.get(position)).collect()
    }
}

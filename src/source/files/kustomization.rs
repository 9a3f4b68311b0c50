//! What a kustomization that `-f` meets means for the files around it. Nothing is built here: kubectl does that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use crate::model::prose::{listing, shell};
use crate::model::{Gap, Json};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The fields that name what it is made of.
const PARTS: [&str; 3] = ["resources", "bases", "components"];
/// Every other field changes the objects, or adds some.
const HARMLESS: [&str; 6] = ["apiVersion", "kind", "metadata", "sortOptions", "buildMetadata", "generatorOptions"];

pub fn has_its_name(path: &Path) -> bool {
    FILE_NAMES.iter().any(|name| path.ends_with(name))
}

/// The kustomization file of a folder.
pub fn file_in(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| path.is_file())
}

/// One spelling for each file, however it was reached. It does not touch the disk, so it serves for archives too.
pub fn normalised(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if part == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

pub struct Kustomization {
    file: PathBuf,
    /// This and the other paths are normalised.
    folder: PathBuf,
    parts: Vec<PathBuf>,
    /// Patches, values and the like, which can look like objects.
    ingredients: Vec<PathBuf>,
    /// The fields with which it changes its parts.
    changes: Vec<String>,
}

impl Kustomization {
    /// `None` for an object in a file of that name, such as Flux's own Kustomization.
    pub fn of(file: &Path, document: &Value) -> Option<Kustomization> {
        if document.text("apiVersion").is_some_and(|version| !version.starts_with("kustomize.config.k8s.io/")) {
            return None;
        }
        let folder = normalised(&file.with_file_name("."));
        let (mut parts, mut ingredients, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        for (field, value) in document.as_object()? {
            let mut words = Vec::new();
            collect_strings(value, &mut words);
            // A generator takes a file as `KEY=PATH`.
            let paths = words.iter().map(|word| normalised(&folder.join(word.rsplit('=').next().unwrap_or(word))));
            if PARTS.contains(&field.as_str()) {
                parts.extend(words.iter().map(|word| normalised(&folder.join(word))));
            } else if !HARMLESS.contains(&field.as_str()) && !is_empty(value) {
                ingredients.extend(paths);
                changes.push(field.clone());
            }
        }
        Some(Kustomization { file: file.to_owned(), folder, parts, ingredients, changes })
    }
}

fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, strings)),
        _ => {}
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// The files that must not be read as objects: a patch would replace its base.
pub fn ingredients(all: &[Kustomization]) -> HashSet<&Path> {
    let parts = parts(all);
    all.iter().flat_map(|each| &each.ingredients).map(PathBuf::as_path).filter(|path| !parts.contains(path)).collect()
}

fn parts(all: &[Kustomization]) -> HashSet<&Path> {
    all.iter().flat_map(|each| &each.parts).map(PathBuf::as_path).collect()
}

/// A gap for each outermost kustomization whose build would differ from the plain files.
///
/// `manifests` are the files that gave objects. `is_accounted_for` says whether a file was read, or excluded on purpose.
pub fn gaps(all: &[Kustomization], manifests: &[&Path], is_accounted_for: impl Fn(&Path) -> bool) -> Vec<Gap> {
    let parts = parts(all);
    let folders: HashSet<&Path> = all.iter().map(|each| each.folder.as_path()).collect();
    let with_unlisted_files: HashSet<&Path> =
        manifests.iter().filter(|file| !parts.contains(*file)).filter_map(|file| file.parent()).collect();
    let mut includers: HashMap<&Path, Vec<&Kustomization>> = HashMap::new();
    for kustomization in all {
        for part in &kustomization.parts {
            includers.entry(part).or_default().push(kustomization);
        }
    }

    let mut differences: BTreeMap<&Path, BTreeSet<&str>> = BTreeMap::new();
    for kustomization in all {
        let mut own: Vec<&str> = kustomization.changes.iter().map(String::as_str).collect();
        if kustomization.parts.iter().any(|part| !folders.contains(part.as_path()) && !is_accounted_for(part)) {
            own.push("resources from elsewhere");
        }
        if with_unlisted_files.contains(kustomization.folder.as_path()) {
            own.push("files that it does not list");
        }
        if !own.is_empty() {
            for outer in outermost(kustomization, &includers) {
                differences.entry(&outer.file).or_default().extend(&own);
            }
        }
    }
    differences.into_iter().map(|(file, differences)| gap(file, &differences)).collect()
}

/// The kustomizations that include this one and that nothing includes: those that someone deploys.
fn outermost<'a>(
    start: &'a Kustomization,
    includers: &HashMap<&Path, Vec<&'a Kustomization>>,
) -> Vec<&'a Kustomization> {
    let mut found = Vec::new();
    let mut visited = HashSet::new();
    let mut queue = vec![start];
    while let Some(kustomization) = queue.pop() {
        if !visited.insert(&kustomization.file) {
            continue;
        }
        match includers.get(kustomization.folder.as_path()) {
            Some(outer) => queue.extend(outer),
            None => found.push(kustomization),
        }
    }
    // Kustomizations can include each other.
    if found.is_empty() { vec![start] } else { found }
}

fn gap(file: &Path, differences: &BTreeSet<&str>) -> Gap {
    let reason = format!("a build would differ ({}); run {}", listing(differences, 3), command(file));
    Gap { resource: file.display().to_string(), reason }
}

/// The command that builds and checks a kustomization file.
pub fn command(file: &Path) -> String {
    let folder = file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    shell(["kubectl", "extguard", "check", "-k", &folder.to_string_lossy()])
}

//! Lists the loaded binaries in each chunk and in the shared file, so that frames can be named
//! later.

use std::collections::HashSet;

use jfr_format::leftovers::Note;
use jfr_format::module::{MOST_MODULES, Module};

use crate::base::Error;
use crate::base::clock::Ticks;
use crate::journal::own_events::Batch;
use crate::journal::store::ChunkWriter;
use crate::memory::Shared;
use crate::stack::names;

/// The most bytes that all notes of modules may take in the shared file. No note is ever removed.
const MOST_NOTED: usize = 1 << 20;

#[derive(Default)]
pub(super) struct LoadedModules {
    /// The program comes first.
    loaded: Vec<Module>,
    /// The loader's count of changes when the modules were listed.
    changes: Option<u64>,
    in_chunk: HashSet<Module>,
    noted_bytes: usize,
}

impl LoadedModules {
    /// The modules that a new chunk begins with.
    pub(super) fn for_new_chunk(&mut self) -> &[Module] {
        self.refresh();
        self.in_chunk = self.loaded.iter().cloned().collect();
        &self.loaded
    }

    /// Adds to the open chunk the modules that it lacks.
    pub(super) fn add_missing_to(&mut self, chunk: &mut ChunkWriter) -> Result<(), Error> {
        self.refresh();
        let room = MOST_MODULES.saturating_sub(self.in_chunk.len());
        let lacking = self.loaded.iter().filter(|module| !self.in_chunk.contains(module));
        let lacking: Vec<_> = lacking.take(room).cloned().collect();
        if !lacking.is_empty() {
            chunk.append_own(&Batch::of_modules(Ticks::now(), &lacking))?;
            self.in_chunk.extend(lacking);
        }
        Ok(())
    }

    fn refresh(&mut self) {
        let changes = Some(names::module_changes());
        if self.changes == changes {
            return;
        }
        let mut loaded = names::modules();
        loaded.truncate(MOST_MODULES);
        self.changes = changes;
        if loaded != self.loaded {
            self.loaded = loaded;
            if let Some(shared) = Shared::get() {
                self.note(shared);
            }
        }
    }

    fn note(&mut self, shared: &Shared) {
        if self.noted_bytes > MOST_NOTED {
            return;
        }
        let records = |modules| Batch::of_modules(Ticks::now(), modules).records;
        let mut noted = records(&self.loaded);
        self.noted_bytes += noted.len();
        if self.noted_bytes > MOST_NOTED {
            // The last note must stay true, and only the program is sure to stay where it is.
            noted = records(&self.loaded[..1]);
        }
        shared.note(|| Note::Modules(&noted).to_bytes());
    }
}

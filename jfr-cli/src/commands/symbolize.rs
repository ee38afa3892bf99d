//! `rjfr symbolize`: copies a recording with names for the frames that are addresses.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::Args;
use jfr_format::cut::Renamed;
use jfr_format::module::Module;
use jfr_symbols::Binary;

use crate::input::Input;
use crate::output_file::{Destination, OutputFile, named_after};
use crate::terminal::{Escaped, warn};

/// Messages tell of no more modules than this.
const MAX_LISTED_MODULES: usize = 20;

/// Name the stack frames in the recording of a stripped program
#[derive(Args, Debug)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Symbolize {
    #[command(flatten)]
    input: Input,

    /// The program or a library before it was stripped, or its separate debug file
    #[arg(required = true, value_name = "BINARY")]
    binaries: Vec<PathBuf>,

    /// The file to write or replace [default: the input's name with -symbolized]
    #[arg(long, short, value_name = "FILE", required_if_eq("path", "-"))]
    output: Option<PathBuf>,
}

const AFTER_HELP: &str = "\
A binary is only used if it is the build that ran. `rjfr print --events rust.Module FILE` shows
the build ids.

Examples:
  rjfr symbolize app.jfr target/release/app --output named.jfr
  rjfr symbolize app.jfr app.debug libplugin.so.debug";

impl Symbolize {
    pub(super) fn run(self) -> Result<()> {
        let input = &self.input.path;
        let path = self.output.map_or_else(|| named_after(input, "-symbolized"), Ok)?;
        let destination = Destination::apart_from(input, &path)?;
        let given = self.binaries.into_iter().map(|binary| GivenBinary::open(binary, &destination));
        let mut given = given.collect::<Result<Vec<_>>>()?;
        given.sort_by_key(|it| !it.binary.has_debug_info());

        let mut file = OutputFile::beside(&destination)?;
        let mut totals = AddressCounts::default();
        let damage = self.input.read(|chunk, damage| {
            let mut name = |module: &Module, address| {
                let mut answers = given.iter().map(|it| it.binary.frames(module, address));
                answers.find(|frames| !frames.is_empty()).unwrap_or_default()
            };
            let Some(renamed) = Renamed::new(&chunk, &mut name)? else { return Ok(()) };
            renamed.cut.write_to(&mut file)?;
            if let Some(error) = renamed.cut.damage {
                damage.note(error);
            }
            for it in &mut given {
                it.has_matched |= renamed.modules.iter().any(|module| it.binary.matches(module));
            }
            totals.add(renamed.modules, renamed.named, renamed.unnamed);
            Ok(())
        })?;
        let mut mismatches = given.iter().filter(|it| !it.has_matched).map(GivenBinary::mismatch);
        if given.iter().all(|it| !it.has_matched) {
            damage.into_result()?;
            let Some(program) = &totals.program else {
                bail!("{}: no {} event says which builds ran", input.display(), Module::EVENT);
            };
            let mismatch = mismatches.next().unwrap_or_default();
            let id = id(&program.build_id);
            bail!("{mismatch}; the program was {}, with {id}", program.path.display());
        }
        file.close()?.publish(&destination)?;
        for mismatch in mismatches {
            warn(&mismatch);
        }
        let reported = totals.report(&destination);
        damage.into_result()?;
        Ok(reported?)
    }
}

struct GivenBinary {
    path: PathBuf,
    binary: Binary,
    has_matched: bool,
}

impl GivenBinary {
    fn open(path: PathBuf, destination: &Destination) -> Result<Self> {
        let shown = path.display();
        let binary = Binary::open(&path).with_context(|| format!("cannot read {shown}"))?;
        Destination::apart_from(&path, destination.path())?;
        if binary.has_unread_debug_info {
            warn(&format_args!(
                "{shown}: its debug info is damaged, over 4 GiB, or packed with other than zlib or \
                 zstd, so frames get no lines"
            ));
        }
        Ok(Self { path, binary, has_matched: false })
    }

    fn mismatch(&self) -> String {
        let path = self.path.display();
        let id = id(&self.binary.build.build_id);
        format!("{path}, with {id}, is not known to be a build that the recording lists")
    }
}

fn id(build_id: &str) -> String {
    if build_id.is_empty() { "no build id".to_owned() } else { format!("build id {build_id}") }
}

/// An address counts once in each chunk that has it.
#[derive(Default)]
struct AddressCounts {
    program: Option<Module>,
    named: u64,
    unnamed: BTreeMap<String, u64>,
}

impl AddressCounts {
    fn add(&mut self, modules: Vec<Module>, named: u64, unnamed: HashMap<String, u64>) {
        self.program = self.program.take().or(modules.into_iter().next());
        self.named += named;
        for (module, count) in BTreeMap::from_iter(unnamed) {
            if self.unnamed.len() < MAX_LISTED_MODULES || self.unnamed.contains_key(&module) {
                *self.unnamed.entry(module).or_default() += count;
            }
        }
    }

    fn report(&self, destination: &Destination) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let path = destination.path().to_string_lossy();
        writeln!(out, "{}: addresses that got names: {}", Escaped(&path), self.named)?;
        self.unnamed.iter().try_for_each(|(module, count)| {
            writeln!(out, "still without names in {}: {count}", Escaped(module))
        })
    }
}

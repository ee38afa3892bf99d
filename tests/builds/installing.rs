//! A user outside the checkout adds the crate, installs `rjfr`, records an event and prints it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

use crate::run::output_of;
use crate::workshop::{REPOSITORY, ROOT, scratch};

const PROGRAM: &str = r#"
    use jfr::Event;

    #[derive(Event)]
    struct Upload<'a> { user: &'a str, #[data_amount] size: u64 }

    fn main() -> Result<(), jfr::Error> {
        let recording = jfr::Recording::builder().destination("app.jfr").start()?;
        Upload { user: "ada", size: 2048 }.commit();
        recording.stop()
    }
"#;

/// How the workshop builds other people's crates, so that those are not built again.
const UNOPTIMISED: [&str; 5] = [
    "--config=profile.release.opt-level=0",
    "--config=profile.release.strip=false",
    "--config=profile.release.package.'*'.opt-level=0",
    "--config=profile.release.package.'*'.debug=false",
    "--config=profile.release.package.'*'.codegen-units=16",
];

fn cargo(folder: &Path, subcommand: &str) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.arg(subcommand).args(UNOPTIMISED).current_dir(folder);
    cargo.env("CARGO_TARGET_DIR", ROOT.join("target"));
    cargo
}

/// Does it all in `home`, with these arguments for `cargo add` and `cargo install`.
fn assert_the_main_job_works(home: &Path, add: &[&str], install: &[&str]) {
    // Both ways put their programs in the same place in the target folder.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let app = home.join("app");
    output_of(cargo(home, "new").args(["app", "--vcs=none"]));
    fs::write(app.join("src/main.rs"), PROGRAM).unwrap();
    // With our lock file, a new release of another crate cannot change the result.
    fs::copy(Path::new(REPOSITORY).join("Cargo.lock"), app.join("Cargo.lock")).unwrap();
    output_of(cargo(&app, "add").arg("jfr").args(add));
    output_of(cargo(&app, "run").arg("--release").env("JFR_REPOSITORY", home));

    output_of(cargo(home, "install").args(install).arg("--locked").arg("--root").arg(home));
    let mut rjfr = Command::new(home.join("bin/rjfr"));
    let printed = output_of(rjfr.args(["print", "--events=Upload", "app.jfr"]).current_dir(app));
    for part in ["app.Upload {", "user = \"ada\"", "size = 2.0 kB", "main()"] {
        assert!(printed.contains(part), "{part}: {printed}");
    }
}

/// Makes a repository whose one commit has the checkout's files as they are now.
fn git_url() -> String {
    // Cargo keeps a copy for each URL and commit, so neither changes without need.
    let repository = ROOT.join("jfr.git");
    let _ = fs::remove_dir_all(&repository);
    for arguments in [&["init"][..], &["add", "--all"], &["commit", "--message=All files"]] {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(&repository).args(["--work-tree", REPOSITORY]);
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]);
        git.envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|it| (it, "2000-01-01T00:00Z")));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").env_remove("GIT_INDEX_FILE");
        output_of(git.args(arguments).current_dir(REPOSITORY));
    }
    format!("file://{}", repository.display())
}

#[test]
#[ignore = "builds programs, and needs git and the registry"]
fn from_a_git_url() {
    let (home, url) = (tempfile::tempdir().unwrap(), git_url());
    assert_the_main_job_works(home.path(), &["--git", &url], &["--git", &url, "jfr-cli"]);
}

/// Unpacks every package of the workspace into a folder of its name, and gives those.
fn unpack_packages(home: &Path) -> Vec<PathBuf> {
    let target = scratch();
    let mut package = cargo(Path::new(REPOSITORY), "package");
    package.args(["--workspace", "--locked", "--no-verify", "--allow-dirty"]);
    package.args(["--exclude=jfr-testing", "--exclude=jfr-specimens"]);
    output_of(package.env("CARGO_TARGET_DIR", target.path()));
    let ending = concat!("-", env!("CARGO_PKG_VERSION"), ".crate");
    let files = fs::read_dir(target.path().join("package")).unwrap().map(Result::unwrap);
    let unpacked = files.filter_map(|file| {
        let folder = home.join(file.file_name().to_str()?.strip_suffix(ending)?);
        fs::create_dir(&folder).unwrap();
        let mut tar = Command::new("tar");
        output_of(tar.args(["--strip-components=1", "-xmf"]).arg(file.path()).current_dir(&folder));
        Some(folder)
    });
    unpacked.collect()
}

#[test]
#[ignore = "builds programs, and needs tar and the registry"]
fn from_the_packages() {
    let home = tempfile::tempdir().unwrap();
    let home = home.path();
    // The packages look for each other in the registry.
    let mut patches = String::from("[patch.crates-io]\n");
    for package in unpack_packages(home) {
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            let ours = fs::read(Path::new(REPOSITORY).join(file)).unwrap();
            assert!(fs::read(package.join(file)).ok() == Some(ours), "{package:?} lacks {file}");
        }
        assert!(!package.join("tests").exists(), "{package:?} has its tests");
        patches += &format!("{}.path = {package:?}\n", package.file_name().unwrap().display());
    }
    fs::create_dir(home.join(".cargo")).unwrap();
    fs::write(home.join(".cargo/config.toml"), patches).unwrap();
    // Enters the patches into the package's lock file, which keeps its other versions.
    output_of(cargo(&home.join("jfr-cli"), "update").arg("--workspace"));
    assert_the_main_job_works(home, &["--path", "../jfr"], &["--path", "jfr-cli"]);
}

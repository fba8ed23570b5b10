//! The release build, and C programs compiled against it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use crate::Launch;

/// The top of the source tree.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Cargo or make, without the variables that Cargo gave this test. Some build scripts watch those,
/// and would have everything above them built again.
pub fn builder(program: &str) -> Command {
    let mut builder = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let is_about = |prefix: &str| name.as_encoded_bytes().starts_with(prefix.as_bytes());
        if is_about("CARGO_MANIFEST_") || is_about("CARGO_PKG_") || name == "OUT_DIR" {
            builder.env_remove(name);
        }
    }
    builder
}

/// A file of the release build, such as `libarm.so`. The first call brings the build up to date.
pub fn release(name: &str) -> PathBuf {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let built = builder(env!("CARGO"))
            .args(["build", "--release", "--message-format=json-render-diagnostics"])
            .current_dir(repository())
            .output()
            .expect("cannot run cargo");
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        let library = serde_json::Deserializer::from_slice(&built.stdout)
            .into_iter::<serde_json::Value>()
            .map(Result::unwrap)
            .find(|message| message["target"]["name"] == "arm")
            .expect("cargo built no libarm");
        Path::new(library["filenames"][0].as_str().unwrap()).parent().unwrap().to_owned()
    });
    FOLDER.join(name)
}

/// How a C program gets libarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    /// `-larm`
    Shared,
    /// `libarm.a`
    Static,
    /// It loads the library itself, or needs none.
    None,
}

impl Link {
    /// The compiler's last arguments.
    pub fn arguments(self) -> Vec<String> {
        let folder = release("").display().to_string();
        let mut arguments = match self {
            Self::Shared => {
                vec![format!("-L{folder}"), format!("-Wl,-rpath,{folder}"), "-larm".into()]
            }
            Self::Static => vec![release("libarm.a").display().to_string()],
            Self::None => Vec::new(),
        };
        arguments.extend(["-pthread", "-ldl", "-lm"].map(String::from));
        arguments
    }
}

/// `cc` or `c++`, with the headers in reach and every warning an error.
pub fn compiler(name: &str) -> Command {
    let mut command = Command::new(name);
    command.args(["-O2", "-g", "-Wall", "-Wextra", "-Werror", "-Iarm-sys/include"]);
    command.current_dir(repository());
    command
}

/// Compiles `source`, a path in the repository, once in each test process.
pub fn c_program(source: &str, link: Link) -> PathBuf {
    static COMPILED: Mutex<BTreeMap<(String, Link), PathBuf>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    compiled.entry((source.to_owned(), link)).or_insert_with(|| compile(source, link)).clone()
}

fn compile(source: &str, link: Link) -> PathBuf {
    let program = release(&format!("c-tests/{link:?}")).join(source).with_extension("");
    fs::create_dir_all(program.parent().unwrap()).unwrap();
    // Another test process may be running the previous copy.
    let draft = program.with_extension(std::process::id().to_string());
    compiler("cc").arg(source).arg("-o").arg(&draft).args(link.arguments()).succeed();
    fs::rename(draft, &program).unwrap();
    program
}

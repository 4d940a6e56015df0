//! A stand-in for SQL Server, for tests where no real one can be installed.
//!
//! It speaks TDS with TLS, keeps what it is sent in SQLite, and enforces the limits that Microsoft
//! documents. It knows just the Transact-SQL that the driver and the tests send, and refuses other
//! statements. It is no proof of how Microsoft's server behaves.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let url = mig_standin_mssql::start(folder.path())?;
//! assert!(url.starts_with("mssql://dbcopy:Test_pw_1@127.0.0.1:"));
//! # Ok::<(), anyhow::Error>(())
//! ```

mod ddl;
mod functions;
mod link;
mod reply;
mod request;
mod session;
mod translate;
mod types;

use std::collections::HashSet;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use anyhow::{Result, bail};
use parking_lot::Mutex;

use crate::link::Link;
use crate::reply::Reply;
use crate::request::Request;
use crate::session::Session;

const USER: &str = "dbcopy";
const PASSWORD: &str = "Test_pw_1";

/// An error as SQL Server numbers it.
#[derive(Debug)]
struct Refusal(u32, String);

type Outcome<T = ()> = Result<T, Refusal>;

fn refuse<T>(number: u32, message: impl Into<String>) -> Outcome<T> {
    Err(Refusal(number, message.into()))
}

/// What all sessions share.
struct Server {
    folder: PathBuf,
    /// The application locks that are held, by database and name.
    locks: Mutex<HashSet<(String, String)>>,
}

/// Serves on loopback until the process ends, with its data in `folder`, and returns its URL.
pub fn start(folder: &Path) -> Result<String> {
    let (tls, certificate) = link::self_signed()?;
    let authority = folder.join("server.pem");
    fs::write(&authority, certificate)?;
    let server = Arc::new(Server { folder: folder.into(), locks: Mutex::default() });
    if let Err(Refusal(_, why)) = ddl::create_database(&server, USER) {
        bail!(why);
    }
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (server, tls) = (server.clone(), tls.clone());
            // A session ends with an error when its client hangs up.
            thread::spawn(move || serve(&server, socket, tls));
        }
    });
    let authority = translate::hide(&authority.to_string_lossy());
    Ok(format!("mssql://{USER}:{PASSWORD}@{address}/{USER}?sslrootcert={authority}"))
}

fn serve(server: &Server, socket: TcpStream, tls: Arc<rustls::ServerConfig>) -> Result<()> {
    let mut link = Link::accept(socket, tls)?;
    let [user, password, database] = request::login(&link.receive()?.1);
    let opened = if user == USER && password == PASSWORD {
        Session::open(server, &database)
    } else {
        refuse(18456, format!("Login failed for user '{user}'."))
    };
    let mut session = match opened {
        Ok(session) => session,
        Err(refusal) => return link.send(&Reply::default().end(Err(refusal))),
    };
    link.send(&Reply::logged_in().end(Ok(())))?;
    loop {
        let (kind, message) = link.receive()?;
        let mut reply = Reply::default();
        let outcome = Request::read(kind, &message).and_then(|it| session.answer(it, &mut reply));
        link.send(&reply.end(outcome))?;
    }
}

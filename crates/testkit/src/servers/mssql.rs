use super::Server;

/// A stand-in for SQL Server, which runs inside this process.
pub const SQL_SERVER: Server = Server {
    variable: "MSSQL_URL",
    install: "SQL Server",
    start: |home| mig_standin_mssql::start(home.path()),
};

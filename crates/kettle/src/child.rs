//! How a step or an entry names another file, and how a mapping's steps join their parent's.

use crate::options::{FieldName, StepName, Var};

crate::choices! {
    /// How the other file is found.
    pub enum Method {
        File = "filename",
        Name = "rep_name",
    }
}

crate::options! {
    /// A transformation or job, by its file or by its place in a repository.
    pub struct Reference {
        /// Found by
        method: Method = "specification_method" new "filename",
        /// File
        file: Var = "filename",
        /// Name in the repository
        name: Var = "trans_name",
        /// Folder in the repository
        folder: Var = "directory_path",
    }

    /// A field that has another name on the other side.
    pub struct Connector {
        /// From
        from: FieldName = "parent",
        /// To
        to: String = "child",
    }

    /// A way into or out of a mapping.
    pub struct Port {
        /// From step
        from: StepName = "input_step",
        /// To step
        to: StepName = "output_step",
        /// The main path
        is_main: bool = "main_path" new "Y",
        /// Give the names back on the way out
        renames_back: bool = "rename_on_output",
        /// Renamed fields
        connectors: Vec<Connector> = "connector",
    }

    /// A variable that the child gets.
    pub struct Given {
        /// Variable
        name: String = "variable",
        /// From field
        field: FieldName = "field",
        /// Value
        value: Var = "input",
    }

    /// How a mapping's steps join its parent's.
    pub struct Inlining {
        /// Inputs
        inputs: Vec<Port> = "input/mapping",
        /// Outputs
        outputs: Vec<Port> = "output/mapping",
        /// Variables
        variables: Vec<Given> = "parameters/variablemapping",
        /// Pass all variables
        inherits: bool = "parameters/inherit_all_vars" or "Y",
    }
}

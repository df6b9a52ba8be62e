(using_directive name: (_)? @alias [(identifier) (qualified_name) (generic_name)] @module . ";") @import

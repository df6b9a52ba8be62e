((match_arm pattern: (_) @handler value: (_) @body) (#match? @handler "^Err\\((_\\w*|\\.\\.)\\)$"))

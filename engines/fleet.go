package engines

// fleet is the servers behind an arm's router.
type fleet struct{}

package wording

// fleetSentences are those of a router's index and its roles.
func fleetSentences() table {
	return table{
		"note.block_raised":    "The router keeps an approximate index, which raises the stated block of {{.stated}} tokens to {{.least}}.",
		"note.block_too_large": "The router keeps an approximate index, whose block is at least {{.least}} tokens, and the servers' is {{.servers}}.",
		"share.roles_mixed":    "only some requests had a prefiller, and a decoder's counters do not tell those from the others",
		"share.sums_partial":   "a server or router changed during this step, so its sums would leave out some of the work",
	}
}

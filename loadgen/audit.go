package loadgen

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/pairsweep/pairsweep/internal/fault"
	"github.com/pairsweep/pairsweep/internal/workload/oracle"
	"github.com/pairsweep/pairsweep/rows"
)

// Audit counts reuse on the trace's ids, and again on the very prompts that
// would be sent, and returns the workload's row. It fails when the two differ:
// a bridge that gives two ids one text invents cache hits, and a gain with them.
func (w *Workload) Audit(salt string, capacityTokens int) (rows.Workload, error) {
	count := w.auditBlocks
	if w.recorded() {
		count = w.auditRecorded
	}
	row := w.summary
	ids, prompts := count(salt, capacityTokens)
	row.Audit = rows.Audit{CapacityTokens: capacityTokens, IDs: ids, Prompts: prompts}
	if ids != prompts {
		return row, fault.Refused.Errorf("the prompts do not have the trace's reuse: its ids give %d distinct blocks and a ceiling of %.4f, the prompts %d and %.4f",
			ids.DistinctBlocks, ids.Ceiling, prompts.DistinctBlocks, prompts.Ceiling)
	}
	return row, nil
}

func (w *Workload) auditBlocks(salt string, capacityTokens int) (ids, prompts rows.AuditSide) {
	size := w.spec.BlockTokens
	onIDs, onPrompts := make([]oracle.Request, len(w.items)), make([]oracle.Request, len(w.items))
	prefixes := map[[sha256.Size]byte]uint32{}
	for i, it := range w.items {
		onIDs[i].Blocks = it.blocks[:it.prompt/size]
		var prefix [sha256.Size]byte
		for _, block := range wholeBlocks(w.Prompt(salt, i, false), size) {
			prefix = sha256.Sum256(append(prefix[:], block...))
			if _, ok := prefixes[prefix]; !ok {
				prefixes[prefix] = uint32(len(prefixes))
			}
			onPrompts[i].Blocks = append(onPrompts[i].Blocks, prefixes[prefix])
		}
	}
	return countReuse(onIDs, size, capacityTokens), countReuse(onPrompts, size, capacityTokens)
}

// wholeBlocks cuts a prompt into blocks, knowing nothing of how it was made.
func wholeBlocks(p Prompt, size int) [][]byte {
	var blocks [][]byte
	for chunk := range slices.Chunk(p.TokenIDs, size) {
		if len(chunk) == size {
			block, _ := binary.Append(nil, binary.LittleEndian, chunk) // int32 has a fixed size
			blocks = append(blocks, block)
		}
	}
	for chunk := range slices.Chunk(strings.Fields(p.Text), size) {
		if len(chunk) == size {
			blocks = append(blocks, []byte(strings.Join(chunk, " ")))
		}
	}
	return blocks
}

func countReuse(requests []oracle.Request, size, capacityTokens int) rows.AuditSide {
	var side rows.AuditSide
	distinct := map[uint32]bool{}
	for i, r := range requests {
		requests[i].PromptTokens = len(r.Blocks) * size
		side.BlockReferences += len(r.Blocks)
		for _, id := range r.Blocks {
			distinct[id] = true
		}
	}
	side.DistinctBlocks = len(distinct)
	if references := float64(side.BlockReferences); references > 0 {
		side.Ceiling = 1 - float64(side.DistinctBlocks)/references
		hits := 0
		for _, h := range oracle.LRUHits(requests, size, capacityTokens) {
			hits += h
		}
		side.LRUHitRate = float64(hits) / float64(size) / references
	}
	return side
}

package report

import (
	"encoding/json"

	"github.com/pairsweep/pairsweep/rows"
)

// Files returns, by name, every file of rows/ that follows from the journal and its certificate.
func Files(c rows.Certificate, run rows.Run) (map[string][]byte, error) {
	files := map[string][]byte{
		rows.ReceiptFile: []byte(c.Receipt() + "\n"),
		rows.ResultsFile: []byte(Results(c, run)),
	}
	for name, v := range map[string]any{
		rows.CertificateFile: c,
		rows.ServelinesFile:  append([]rows.Boot{}, run.Boots()...),
		rows.ParityFile:      c.Parity,
	} {
		data, err := json.MarshalIndent(v, "", "  ")
		if err != nil {
			return nil, err
		}
		files[name] = append(data, '\n')
	}
	return files, nil
}

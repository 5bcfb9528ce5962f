package report

import (
	"encoding/json"
	"io/fs"

	"github.com/pairsweep/pairsweep/prereg"
	"github.com/pairsweep/pairsweep/rows"
)

// Folder is what a report is rendered from: the contents of a run's rows/.
type Folder struct {
	// Protocol is the public form that the run was judged by.
	Protocol    *prereg.Protocol
	Certificate rows.Certificate
	Run         rows.Run
	// Rows is rows/ itself, where the requests are read.
	Rows fs.FS
}

// Files returns, by name, every file of rows/ that follows from the journal and its certificate.
func Files(f Folder) (map[string][]byte, error) {
	c := f.Certificate
	page, err := f.Page()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{
		rows.ReceiptFile: []byte(c.Receipt() + "\n"),
		rows.ResultsFile: []byte(f.Results()),
		rows.ReportFile:  page,
	}
	for name, v := range map[string]any{
		rows.CertificateFile: c,
		rows.ServelinesFile:  append([]rows.Boot{}, f.Run.Boots()...),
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

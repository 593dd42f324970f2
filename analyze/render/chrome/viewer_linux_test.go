package chrome

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"ptitrace/format"
	"ptitrace/internal/testenv"
	"ptitrace/internal/testrun"
)

// The viewer is chrome://tracing's, which the Go toolchain ships. With -artifacts the screenshots are kept.
func TestARealViewerLoadsEachView(t *testing.T) {
	testenv.Heavy(t)
	chromium := testenv.Tool(t, "chromium", "chromium")
	goRoot := strings.TrimSpace(testenv.OK(t, "go", "env", "GOROOT").Stdout)
	static := filepath.Join(goRoot, "src/internal/trace/traceviewer/static")
	run := testrun.Of(t, busy)
	calls, commands := int(run.Rows(format.KindCalls)), int(run.Rows(format.KindCommands))
	for name, c := range map[string]struct {
		views          Views
		slices, arrows int
	}{
		"default": {Default, calls + commands, commands},
		"calls":   {Calls, calls, 0},
		"queues":  {Queues, commands, 0},
		"kernels": {Kernels, commands, 0},
		"stages":  {Stages, 3 * commands, 0},
	} {
		t.Run(name, func(t *testing.T) {
			type seen struct {
				Problems               []string
				Slices, Nested, Arrows int
			}
			var s seen
			posted := make(chan struct{})
			mux := http.NewServeMux()
			mux.Handle("/", http.FileServer(http.Dir(static)))
			mux.Handle("/viewer.html", http.FileServer(http.Dir("testdata")))
			mux.HandleFunc("/trace.json", func(w http.ResponseWriter, _ *http.Request) {
				if _, err := Write(w, run, Options{Views: c.views}); err != nil {
					t.Error(err)
				}
			})
			mux.HandleFunc("/seen", func(_ http.ResponseWriter, r *http.Request) {
				if err := json.NewDecoder(r.Body).Decode(&s); err != nil {
					t.Error(err)
				}
				close(posted)
			})
			mux.HandleFunc("/hold", func(_ http.ResponseWriter, r *http.Request) {
				select {
				case <-posted:
				case <-r.Context().Done():
				}
			})
			server := httptest.NewServer(mux)
			defer server.Close()
			testenv.OK(t, chromium, "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir="+t.TempDir(),
				"--disable-background-networking", "--no-proxy-server",
				"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
				"--window-size=1400,800", "--screenshot="+filepath.Join(t.ArtifactDir(), name+".png"),
				server.URL+"/viewer.html")
			select {
			case <-posted:
				if len(s.Problems) > 0 || s.Slices != c.slices || s.Nested > 0 || s.Arrows != c.arrows {
					t.Errorf("the viewer saw %+v; want %d slices and %d arrows", s, c.slices, c.arrows)
				}
			default:
				t.Error("the viewer did not load")
			}
		})
	}
}

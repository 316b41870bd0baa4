package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/berth/berth/internal/records"
	"github.com/berth/berth/internal/scheduler"
	"github.com/berth/berth/internal/spec"
)

// MaxExportSize bounds a state that is imported.
const MaxExportSize = 512 << 20

// Verb names a command. Its route is POST /v1/<verb>.
type Verb string

// The commands.
const (
	Apply          Verb = "apply"
	Scale          Verb = "scale"
	Delete         Verb = "delete"
	Undelete       Verb = "undelete"
	Purge          Verb = "purge"
	GiveUp         Verb = "give-up"
	Restart        Verb = "restart"
	Pause          Verb = "pause"
	Resume         Verb = "resume"
	Replace        Verb = "replace"
	Recover        Verb = "recover"
	Reregister     Verb = "reregister"
	AdoptOrphan    Verb = "orphans/adopt"
	ReleaseOrphans Verb = "orphans/release"
	Import         Verb = "state/import"
)

// Result is what a command did.
type Result struct {
	Done []string `json:"done"`
	// After is the last event before those that the command caused.
	After uint64 `json:"after"`
}

type reader func(request) (scheduler.Command, error)

func (s *Server) commandRoutes() []route {
	command := func(verb Verb, maxBody int64, read reader, parameters ...string) route {
		return route{pattern: "POST /v1/" + string(verb), parameters: append(parameters, "confirm", "agree"), maxBody: maxBody,
			serve: func(w http.ResponseWriter, r request) error { return s.command(w, r, read) }}
	}
	targeted := func(verb Verb, on func(target string) scheduler.Command) route {
		return command(verb, 0, func(r request) (scheduler.Command, error) { return on(r.query.Get("target")), nil }, "target")
	}
	bare := func(verb Verb, c scheduler.Command) route {
		return command(verb, 0, func(request) (scheduler.Command, error) { return c, nil })
	}
	return []route{
		command(Apply, spec.MaxFileSize, readApply, "file"),
		command(Scale, 0, readScale, "target", "instances"),
		command(Delete, 0, readDelete, "target", "purge"),
		command(Import, MaxExportSize, s.readImport),
		targeted(Undelete, func(t string) scheduler.Command { return scheduler.Undelete{Service: t} }),
		targeted(Purge, func(t string) scheduler.Command { return scheduler.Purge{Target: t} }),
		targeted(GiveUp, func(t string) scheduler.Command { return scheduler.GiveUp{Target: t} }),
		targeted(Restart, func(t string) scheduler.Command { return scheduler.Restart{Target: t} }),
		targeted(Pause, func(t string) scheduler.Command { return scheduler.Pause{Target: t} }),
		targeted(Resume, func(t string) scheduler.Command { return scheduler.Resume{Target: t} }),
		targeted(Replace, func(t string) scheduler.Command { return scheduler.Replace{Target: t} }),
		targeted(AdoptOrphan, func(t string) scheduler.Command { return scheduler.AdoptOrphan{Target: t} }),
		targeted(ReleaseOrphans, func(t string) scheduler.Command { return scheduler.ReleaseOrphans{Target: t} }),
		bare(Recover, scheduler.Recover{}),
		bare(Reregister, scheduler.Reregister{}),
	}
}

func (s *Server) command(w http.ResponseWriter, r request, read reader) error {
	if !s.replica.Leading() {
		return s.forward(w, r).orNil()
	}
	confirmed, err := r.flag("confirm")
	if err != nil {
		return err
	}
	command, err := read(r)
	if err != nil {
		return err
	}
	result, err := s.replica.Do(r.Context(), scheduler.Request{Command: command, Confirmed: confirmed, Agreed: r.query.Get("agree")})
	if err != nil {
		return err
	}
	if refusal := result.Refusal; refusal != nil {
		return &Error{Code: Code(refusal.Code), Message: refusal.Message, Question: refusal.Question}
	}
	WriteResult(w, Result{Done: result.Done, After: result.After})
	return nil
}

func readApply(r request) (scheduler.Command, error) {
	services, err := spec.Parse(cmp.Or(r.query.Get("file"), "body"), r.body)
	return scheduler.Apply{Services: services}, err
}

func readScale(r request) (scheduler.Command, error) {
	instances, err := strconv.Atoi(r.query.Get("instances"))
	if err != nil {
		return nil, fail(Invalid, "%q is not a count of instances; give one from 0 to %d", r.query.Get("instances"), spec.MaxInstances)
	}
	return scheduler.Scale{Service: r.query.Get("target"), Instances: instances}, nil
}

func readDelete(r request) (scheduler.Command, error) {
	purge, err := r.flag("purge")
	return scheduler.Delete{Service: r.query.Get("target"), Purge: purge}, err
}

func (s *Server) readImport(r request) (scheduler.Command, error) {
	var export records.Export
	if err := json.Unmarshal(r.body, &export); err != nil {
		return nil, fail(Invalid, "the file is not an export: %v", err)
	}
	st, err := export.State()
	if err != nil {
		return nil, fail(Invalid, "the export cannot be imported: %v", err)
	}
	if name := s.replica.Scheduler.Name; export.Name != name {
		return nil, fail(Conflict, "the export is of installation %q, whose name is on its reservations, and this one is %q", export.Name, name)
	}
	return scheduler.Import{State: st}, nil
}

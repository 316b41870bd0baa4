package model

import (
	"slices"
	"time"
)

// World is a [Cluster] on imaginary machines, for simulators. It carries out
// the effects on processes and disks in memory, and so knows what is really
// running and stored, whatever Mesos says.
type World struct {
	*Cluster
	// IgnoresTerm, if set, picks the processes that only SIGKILL ends.
	IgnoresTerm func(*Process) bool
	// Stalls, if set, picks the launches that stay in staging until they are killed.
	Stalls func(StartProcess) bool
	// Check, if set, answers checks and health checks. Otherwise all pass.
	Check func(*Process, RunCheck) CheckFinished

	processes   table[RunID, *Process]
	directories table[place, *Directory]
	facts       []Effect
}

type place struct {
	host Host
	path string
}

// Process is a task's process.
type Process struct {
	Host    Host
	Run     RunID
	Task    TaskKey
	Command Command
	Volumes []*Directory
}

// Directory is the data of one volume, from its making to its destruction. A
// volume that is destroyed and created again is another Directory.
type Directory struct {
	Host Host
	VolumeDir
	// Users are the tasks that have been started on it, oldest first.
	Users []TaskKey
}

// VolumeMade says that an empty directory was made. Adopting one that exists makes none.
type VolumeMade struct{ *Directory }

// VolumeDestroyed says that a directory's data was deleted.
type VolumeDestroyed struct{ *Directory }

// ProcessBegan says that a process has started.
type ProcessBegan struct{ *Process }

// ProcessEnded says that a process is gone.
type ProcessEnded struct {
	*Process
	Exit ProcessExited
}

func (VolumeMade) effect()      {}
func (VolumeDestroyed) effect() {}
func (ProcessBegan) effect()    {}
func (ProcessEnded) effect()    {}

// NewWorld returns a world with a master and no agents.
func NewWorld(now time.Time, cfg MasterConfig) *World { return &World{Cluster: NewCluster(now, cfg)} }

// Processes returns all that are alive, oldest first, also those that Mesos has forgotten.
func (w *World) Processes() []*Process { return w.processes.values() }

// Directories returns all that exist, oldest first, also those that no volume names.
func (w *World) Directories() []*Directory { return w.directories.values() }

// Exit ends a process, if it is alive.
func (w *World) Exit(now time.Time, run RunID, exit ProcessExited) {
	if p := w.processes.get(run); p != nil {
		w.processes.remove(run)
		w.facts = append(w.facts, ProcessEnded{p, exit})
		w.Report(now, p.Host, run, exit)
	}
}

// Settle is [Cluster.Settle], but returns only [SendEvent], [CloseStream],
// [AgentExited], [VolumeMade], [VolumeDestroyed], [ProcessBegan] and
// [ProcessEnded], in the order in which they happened.
func (w *World) Settle(now time.Time) []Effect {
	for again := true; again; again = len(w.stirred.rows) > 0 {
		for _, effect := range w.Cluster.Settle(now) {
			w.perform(now, effect)
		}
	}
	facts := w.facts
	w.facts = nil
	return facts
}

func (w *World) perform(now time.Time, effect Effect) {
	switch e := effect.(type) {
	case SendEvent, CloseStream, AgentExited:
		w.facts = append(w.facts, e)
	case SaveAgent:
		w.moveDirectories(e)
	case StartProcess:
		if w.Stalls == nil || !w.Stalls(e) {
			w.start(now, e)
		}
	case SignalProcess:
		if p := w.processes.get(e.Run); p != nil && e.Force {
			w.Exit(now, e.Run, ProcessExited{Signal: "Killed"})
		} else if p != nil && (w.IgnoresTerm == nil || !w.IgnoresTerm(p)) {
			w.Exit(now, e.Run, ProcessExited{Signal: "Terminated"})
		}
	case RunCheck:
		result := passing(e.Probe.URL != "")
		if p := w.processes.get(e.Run); p != nil && w.Check != nil {
			result = w.Check(p, e)
		}
		result.Health = e.Health
		w.Report(now, e.Host, e.Run, result)
	}
}

func (w *World) moveDirectories(save SaveAgent) {
	for _, dir := range save.Remove {
		if d := w.directories.get(place{save.Host, dir.Path}); d != nil {
			w.directories.remove(place{save.Host, dir.Path})
			w.facts = append(w.facts, VolumeDestroyed{d})
		}
	}
	for _, dir := range save.Make {
		if d := w.directories.get(place{save.Host, dir.Path}); d != nil {
			d.ID = dir.ID // A MOUNT disk's files go to whichever volume is made on it.
			continue
		}
		d := &Directory{Host: save.Host, VolumeDir: dir}
		w.directories.put(place{save.Host, dir.Path}, d)
		w.facts = append(w.facts, VolumeMade{d})
	}
}

func (w *World) start(now time.Time, e StartProcess) {
	p := &Process{Host: e.Host, Run: e.Run, Task: e.Task, Command: e.Command}
	for _, link := range e.Volumes {
		p.Volumes = append(p.Volumes, w.directories.get(place{e.Host, link.Dir.Path}))
	}
	if slices.Contains(p.Volumes, nil) {
		w.Report(now, e.Host, e.Run, LaunchFailed{Cause: "A volume's directory is missing"})
		return
	}
	for _, d := range p.Volumes {
		d.Users = append(d.Users, e.Task)
	}
	w.processes.put(e.Run, p)
	w.facts = append(w.facts, ProcessBegan{p})
	w.Report(now, e.Host, e.Run, ProcessStarted{})
}

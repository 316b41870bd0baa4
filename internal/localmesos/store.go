package localmesos

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	mesos "github.com/mesos/mesos-go/api/v1/lib"

	"github.com/berth/berth/internal/localmesos/model"
)

// store is the directory that holds one agent's checkpoint. Like a real
// agent's, it survives the death of the process but is not synced to disk.
type store string

func (s store) agentFile() string { return filepath.Join(string(s), "agent.json") }

// taskFile hashes the key, since the two IDs together can be too long for a name.
func (s store) taskFile(key model.TaskKey) string {
	sum := sha256.Sum256([]byte(key.Framework.Value + "/" + key.Task.Value))
	return filepath.Join(string(s), "tasks", fmt.Sprintf("%x.json", sum[:16]))
}

func (s store) operationFile(uuid []byte) string {
	return filepath.Join(string(s), "operations", fmt.Sprintf("%x.json", uuid))
}

func (s store) load() (model.Checkpoint, error) {
	var agent model.SaveAgent
	err := readJSON(s.agentFile(), &agent)
	if errors.Is(err, fs.ErrNotExist) {
		return model.Checkpoint{}, nil
	}
	if err == nil {
		err = s.moveDirectories(agent)
	}
	tasks, tasksErr := readAll[model.TaskRecord](filepath.Join(string(s), "tasks"))
	operations, operationsErr := readAll[mesos.Operation](filepath.Join(string(s), "operations"))
	return model.Checkpoint{Info: agent.Info, Resources: agent.Resources, Tasks: tasks, Operations: operations},
		errors.Join(err, tasksErr, operationsErr)
}

// saveAgent records the directory changes before it makes them, so that the
// next start finishes a CREATE or DESTROY that was cut short.
func (s store) saveAgent(agent model.SaveAgent) error {
	if err := writeJSON(s.agentFile(), &agent); err != nil {
		return err
	}
	return s.moveDirectories(agent)
}

func (s store) moveDirectories(agent model.SaveAgent) error {
	if len(agent.Remove)+len(agent.Make) == 0 {
		return nil
	}
	for _, dir := range agent.Remove {
		if err := removeVolume(dir); err != nil {
			return err
		}
	}
	for _, dir := range agent.Make {
		if err := os.MkdirAll(dir.Path, 0o755); err != nil {
			return err
		}
	}
	agent.Remove, agent.Make = nil, nil
	return writeJSON(s.agentFile(), &agent)
}

func removeVolume(dir model.VolumeDir) error {
	if !dir.Mount {
		return os.RemoveAll(dir.Path)
	}
	entries, err := readDir(dir.Path)
	for _, entry := range entries {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir.Path, entry.Name())))
	}
	return err
}

// readDir takes a missing directory as empty.
func readDir(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func readAll[T any](dir string) ([]T, error) {
	entries, err := readDir(dir)
	var values []T
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".json" {
			var value T
			err = errors.Join(err, readJSON(filepath.Join(dir, entry.Name()), &value))
			values = append(values, value)
		}
	}
	return values, err
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

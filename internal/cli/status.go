package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/berth/berth/internal/report"
	"github.com/berth/berth/internal/spec"
	"github.com/berth/berth/statemachine"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [SERVICE|INSTANCE]", Short: "Show each instance, and what it waits for", Args: cobra.MaximumNArgs(1)}
	connection, output := connectionFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		status, err := fetchStatus(cmd.Context(), connection, cmp.Or(args...))
		if err != nil {
			return err
		}
		if *output == asJSON {
			return printJSON(status)
		}
		return printStatus(status)
	}
	return cmd
}

func fetchStatus(ctx context.Context, c *connection, target string) (report.Status, error) {
	client, err := c.client()
	if err != nil {
		return report.Status{}, err
	}
	return client.Status(ctx, target)
}

func printStatus(status report.Status) error {
	say(os.Stdout, "Leader: %s", inert(cmp.Or(status.Leader, "none")))
	for _, problem := range status.Problems {
		say(os.Stdout, "Problem: %s", inert(problem))
	}
	if len(status.Services) == 0 && len(status.Problems) == 0 {
		say(os.Stdout, "No services. `berth apply -f FILE` creates some.")
	}
	for _, s := range status.Services {
		say(os.Stdout, "\n%s: %s%s", inert(s.Name), summary(s), indented(s.Notices))
		if len(s.Instances) == 0 {
			continue
		}
		rows := [][]string{{"INSTANCE", "PHASE", "READY", "HOST", "PORTS", "VOLUMES", "LAUNCHES", "NOTE"}}
		for _, i := range s.Instances {
			rows = append(rows, row(i))
		}
		if err := printTable(rows); err != nil {
			return err
		}
	}
	return nil
}

func summary(s report.Service) string {
	switch {
	case s.Revision == 0:
		return "no service record"
	case s.Deleted:
		return "deleted"
	case s.Paused:
		return fmt.Sprintf("paused, revision %d", s.Revision)
	case s.Kind == spec.KindJob:
		return fmt.Sprintf("job, %d of %d succeeded, %d failed", s.Succeeded, s.Wanted, s.Failed)
	}
	return fmt.Sprintf("%d of %d ready, revision %d", s.Ready, s.Wanted, s.Revision)
}

func row(i report.Instance) []string {
	var ports, volumes []string
	for _, name := range slices.Sorted(maps.Keys(i.Ports)) {
		ports = append(ports, fmt.Sprintf("%s=%d", name, i.Ports[name]))
	}
	for _, v := range i.Volumes {
		volumes = append(volumes, fmt.Sprintf("%s=%s", v.Name, v.Size))
	}
	ready := "no"
	if i.Ready {
		ready = "yes"
	}
	remark := note(i)
	if i.Finished == statemachine.Replaced {
		// Its name alone no longer tells it from the instance's new claim.
		remark = fmt.Sprintf("claim %s: %s", i.Claim, remark)
	}
	return []string{i.Name, string(i.Phase), ready, i.Host, strings.Join(ports, ","), strings.Join(volumes, ","), fmt.Sprint(i.Launches), remark}
}

// note says what keeps an instance from being ready, or a Finished claim from being gone.
func note(i report.Instance) string {
	switch w := i.Waiting; {
	case w.For == statemachine.ForOffer || w.For == statemachine.ForMesos || w.For == statemachine.ForTask:
		return "waits for " + w.Detail
	case w.For == statemachine.ForRetention && i.Finished == statemachine.JobFailed:
		return w.Detail + " (" + i.LastFailure + ")"
	case w.For == statemachine.ForHost && i.Released:
		return fmt.Sprintf("its release waits, since %s; `berth purge --give-up %s` stops waiting", w.Detail, i.Claim)
	case w.For == statemachine.ForHost && i.Finished != "":
		return fmt.Sprintf("%s; %s", i.Finished, w.Detail)
	case w.For != "":
		return w.Detail
	case i.TaskState == statemachine.Running && !i.Ready:
		return "its readiness check does not pass"
	case i.TaskState != statemachine.Running:
		return string(i.TaskState)
	}
	return ""
}

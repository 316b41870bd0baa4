package conformance

import (
	"fmt"
	"net/http"
	"testing"

	mesos "github.com/mesos/mesos-go/api/v1/lib"
	"github.com/mesos/mesos-go/api/v1/lib/master"
)

func reserveCall(agent mesos.AgentID, resources ...mesos.Resource) *master.Call {
	return &master.Call{Type: master.Call_RESERVE_RESOURCES, ReserveResources: &master.Call_ReserveResources{AgentID: agent, Resources: resources}}
}

func unreserveCall(agent mesos.AgentID, resources ...mesos.Resource) *master.Call {
	return &master.Call{Type: master.Call_UNRESERVE_RESOURCES, UnreserveResources: &master.Call_UnreserveResources{AgentID: agent, Resources: resources}}
}

func destroyCall(agent mesos.AgentID, volumes ...mesos.Resource) *master.Call {
	return &master.Call{Type: master.Call_DESTROY_VOLUMES, DestroyVolumes: &master.Call_DestroyVolumes{AgentID: agent, Volumes: volumes}}
}

func states(tasks []mesos.Task) (lines []string) {
	for _, task := range tasks {
		lines = append(lines, fmt.Sprint(task.TaskID.Value, " ", task.GetState()))
	}
	return lines
}

func TestOperatorSeesAgentsFrameworksAndTasks(t *testing.T) {
	c := start(t)
	f, agent := c.service()
	f.accept(f.offerOf(), launch("done", plain(), "true"))
	f.expect("done", starting, running, finished)

	state := c.view(master.Call_GET_STATE).GetState
	check(t, "the tasks", states(state.GetTasks.Tasks), []string{"t TASK_RUNNING"})
	check(t, "the task's resources", reserved(state.GetTasks.Tasks[0].Resources), wholeClaim)
	check(t, "the completed tasks", states(state.GetTasks.CompletedTasks), []string{"done TASK_FINISHED"})
	seen := state.GetFrameworks.Frameworks[0]
	check(t, "the framework", seen.FrameworkInfo.ID, f.info.ID)
	check(t, "active, connected, recovered", []bool{seen.Active, seen.Connected, seen.Recovered}, []bool{true, true, false})

	listed := c.view(master.Call_GET_AGENTS).GetAgents.Agents[0]
	check(t, "the agent", listed.AgentInfo.ID, &agent)
	check(t, "its configured resources", unreserved(listed.AgentInfo.Resources), wholeAgent)
	check(t, "its reservations", reserved(listed.TotalResources), wholeClaim)
	check(t, "those in use", reserved(listed.AllocatedResources), wholeClaim)
	for _, r := range listed.TotalResources {
		check(t, "the allocation of "+describe(r), r.AllocationInfo, nil)
		check(t, "both formats in "+describe(r), r.Reservation != nil, len(r.Reservations) > 0)
	}
	check(t, "the role", c.view(master.Call_GET_ROLES).GetRoles.Roles[0].Name, role)
}

func TestOperatorReleasesWithoutAnOffer(t *testing.T) {
	c := start(t)
	f, offer := c.idleVolume()
	agent := offer.AgentID
	check(t, "an unknown agent", c.operate(destroyCall(mesos.AgentID{Value: "invented"}, volume())), http.StatusBadRequest)
	check(t, "an unknown volume", c.operate(destroyCall(agent, persistent("b", disk()))), http.StatusBadRequest)
	check(t, "DESTROY_VOLUMES", c.operate(destroyCall(agent, volume())), http.StatusAccepted)
	f.rescinded(offer)
	c.await("the data is deleted", func() bool { return !exists(c.dataFile()) })
	f.disconnect()
	c.await("the framework is away", func() bool { return !c.view(master.Call_GET_FRAMEWORKS).GetFrameworks.Frameworks[0].Connected })
	check(t, "UNRESERVE_RESOURCES", c.operate(unreserveCall(agent, claim()...)), http.StatusAccepted)
	check(t, "the same again", c.operate(unreserveCall(agent, claim()...)), http.StatusConflict)
	c.holds()
}

func TestOperatorCannotTakeWhatATaskUses(t *testing.T) {
	c := start(t)
	_, agent := c.service()
	check(t, "DESTROY_VOLUMES", c.operate(destroyCall(agent, volume())), http.StatusBadRequest)
	check(t, "UNRESERVE_RESOURCES", c.operate(unreserveCall(agent, cpus())), http.StatusConflict)
	c.holds(wholeClaim...)
}

func TestOperatorReservesAndCreates(t *testing.T) {
	c := start(t)
	agent := c.agentID()
	check(t, "too much", c.operate(reserveCall(agent, labelled("a", scalar("cpus", 5)))), http.StatusConflict)
	check(t, "RESERVE_RESOURCES", c.operate(reserveCall(agent, claim()...)), http.StatusAccepted)
	check(t, "CREATE_VOLUMES", c.operate(&master.Call{
		Type: master.Call_CREATE_VOLUMES, CreateVolumes: &master.Call_CreateVolumes{AgentID: agent, Volumes: []mesos.Resource{volume()}},
	}), http.StatusAccepted)
	check(t, "the first offer", reserved(c.subscribe().offer().Resources), wholeClaim)
}

func TestOperatorRelabelsAVolumeWithItsData(t *testing.T) {
	c := start(t)
	f, offer := c.idleVolume()
	relabelled := persistent("a", labelled("b", scalar("disk", 64)))
	call := reserveCall(offer.AgentID, relabelled)
	call.ReserveResources.Source = []mesos.Resource{volume()}
	check(t, "RESERVE_RESOURCES with a source", c.operate(call), http.StatusAccepted)
	f.accept(f.offerOf("a cpus 0.5", "b disk 64 volume a"), launch("t", []mesos.Resource{cpus(), relabelled}, "test -e data/file"))
	f.expect("t", starting, running, finished)
}

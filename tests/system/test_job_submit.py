"""JobSubmitPlugins."""

import pytest
from harness import ONE_NODE, needs_root

SITE = """NodeName=n1 CPUs=4 RealMemory=4000 Gres=gpu:a40:2 Features=fast
PartitionName=long Nodes=n1 MaxTime=1-0
JobSubmitPlugins=lua
"""


def script(submit, more=""):
    return f"function slurm_job_submit(job, partitions, uid)\n{submit}\nend\n{more}\n"


def start(cluster, submit, more="", lines=""):
    (cluster.root / "job_submit.lua").write_text(script(submit, more))
    cluster.up(SITE + lines)


def told(cluster, *flags, **options):
    return cluster.attempt("sbatch", *flags, "--wrap", "true", **options).stderr.splitlines()


def test_the_script_reads_what_slurms_would(cluster):
    start(cluster, """for name in job.comment:gmatch("[%w_]+") do slurm.log_user("%s", tostring(job[name])) end""")

    def read(fields, *flags):
        return " ".join(line.removeprefix("sbatch: ") for line in told(cluster, "--comment", fields, *flags))

    assert read("partition account time_limit min_nodes num_tasks cpus_per_task shared min_cpus gres nice priority "
                "min_mem_per_node mail_type no_such_field") == (
        "nil nil 4294967294 4294967294 4294967294 65534 65534 1 nil 4294967294 4294967294 nil 0 nil")
    assert read("partition time_limit num_tasks cpus_per_task min_cpus shared tres_per_node nice priority array_inx "
                "min_mem_per_cpu mail_type features", "-plong", "-t5", "-n2", "-c2", "--exclusive", "--gres=gpu:a40:1",
                "--nice=5", "-H", "-a1-2", "--mem-per-cpu=100", "--mail-type=BEGIN,END", "-Cfast") == (
        "long 5 2 2 4 0 gres/gpu:a40:1 2147483653 0 1-2 100 3 fast")


@needs_root
def test_what_it_sets_takes_effect_even_where_the_user_has_no_right(cluster):
    start(cluster, """
        if job.pn_min_memory == slurm.NO_VAL64 then job.pn_min_memory = partitions.long.max_time / 2 end
        job.partition, job.time_limit, job.gres = "long", slurm.time_str2mins("2:00:00"), "gres:gpu:2"
        job.nice, job.admin_comment = slurm.NICE_OFFSET - 7, job.user_name .. " " .. job.environment.HOME
        job.environment.ADDED = "yes"
        job.script = job.script .. "echo appended"
        if job.name == "suspect" then job.priority = 0 end
        return slurm.SUCCESS""")
    assert cluster.output_of("echo $ADDED $SLURM_MEM_PER_NODE $SLURM_GPUS_ON_NODE", user="nobody") == (
        "yes 720 2\nappended\n")
    assert cluster.run("squeue", "-h", "-tall", "-O", "Partition:|,TimeLimit:|,Nice:|,admin_comment:") == (
        f"long|2:00:00|-7|nobody {cluster.work}\n")
    assert cluster.job(cluster.submit("true", "-Jsuspect", user="nobody"))["Reason"] == "JobHeldAdmin"
    assert cluster.job(cluster.submit("true", "-H", user="nobody"))["Reason"] == "JobHeldUser"


def test_a_refusal_has_the_scripts_words_and_slurms(cluster):
    start(cluster, """slurm.log_user("Name %s.\\nSee the wiki.", "an account"); return slurm[job.name] or job.name""")
    assert told(cluster, "-JESLURM_INVALID_ACCOUNT") == [
        "sbatch: error: Name an account.", "sbatch: error: See the wiki.",
        "sbatch: error: Batch job submission failed: Invalid account or account/partition combination specified"]
    assert told(cluster, "-JERROR")[-1].endswith("failed: Unspecified error")
    assert told(cluster, "-J1")[-1].endswith("failed: Operation not permitted")
    assert "srun: error: See the wiki." in cluster.attempt("srun", "-JERROR", "true").stderr
    assert cluster.run("sacct", "-n") == ""


@pytest.mark.parametrize("fault, cause", [
    ("return job.account:lower()", "job_submit.lua:2: attempt to index a nil value"),
    ("job.time_limit = 'soon'", "job_desc.time_limit: expected a number"),
    ("while true do pcall(function() while true do end end) end", "it did not return within 1 s"),
    ("os.execute('sleep 600')", "it did not return within 1 s"),
    ("local all = {}; for i = 1, 9 do all[i] = ('x'):rep(1 << 30) end", "not enough memory"),
    ("os.exit(3)", "its process died")])
def test_a_fault_refuses_only_that_job(cluster, fault, cause):
    start(cluster, f"if job.name == 'bad' then {fault} end", lines="JobSubmitTimeout=1")
    done = cluster.attempt("sbatch", "-Jbad", "--wrap", "true")
    assert done.returncode == 1 and "the site's job_submit.lua failed: " in done.stderr and cause in done.stderr
    assert cluster.output_of("echo fine") == "fine\n"


@needs_root
def test_one_users_endless_loops_hold_up_no_one_else(cluster):
    start(cluster, f"""if uid ~= 0 then
        io.open("{cluster.work}/started", "w"):close()
        while not io.open("{cluster.work}/go") do os.execute("sleep 0.05") end end""",
          lines="JobSubmitTimeout=600\nSlurmUser=daemon")
    stuck = [cluster.start("sbatch", "--wrap", "true", user="nobody") for _ in range(8)]
    cluster.await_file("started")
    assert cluster.output_of("echo fine") == "fine\n" and (cluster.work / "started").owner() == "daemon"
    cluster.go()
    assert [each.wait() for each in stuck] == [0] * 8


def test_an_edit_applies_at_once_unless_it_does_not_load(cluster):
    start(cluster, "slurm.log_user('one')")
    live = cluster.folder / "job_submit.lua"
    assert told(cluster) == ["sbatch: one"]
    live.write_text("\ufeff" + script("slurm.log_user('two')").replace("\n", "\r\n"))
    assert told(cluster) == ["sbatch: two"]
    live.write_text(script("if"))
    assert told(cluster) == ["sbatch: two"]
    assert "the version before stays in use: job_submit.lua:3:" in (cluster.folder / "ctld/log").read_text()
    assert "job_submit.lua:3:" in cluster.attempt("sluice", "check", cluster.folder / "slurm.conf").stderr


def test_an_update_goes_through_it_job_by_job(cluster):
    start(cluster, "", """function slurm_job_modify(change, job, partitions, uid)
        if change.time_limit > 60 and job.name == "short" then
            slurm.log_user("job %d is short", job.job_id)
            return slurm.ESLURM_INVALID_TIME_LIMIT
        end
        change.comment = "was " .. job.time_limit
    end""")
    for name in ("short", "other"):
        cluster.submit("true", "-H", "-t10", "-J", name)
    done = cluster.attempt("scontrol", "update", "JobId=1,2", "TimeLimit+=55")
    assert done.returncode == 1 and "job 1 is short" in done.stderr
    assert cluster.run("squeue", "-h", "-Si", "-o", "%l %k") == "10:00 (null)\n1:05:00 was 10\n"


def test_it_sees_the_queue_reservations_and_accounts(cluster):
    start(cluster, """local count = 0
        for id, other in pairs(slurm.jobs) do if other.user_id == uid then count = count + 1 end end
        slurm.log_user("%d %s %s %s %d", count, slurm.reservations.class.node_list, job.default_account,
                       job.default_qos, slurm.get_qos_priority("normal"))""")
    user = cluster.run("id", "-un").strip()
    cluster.run("scontrol", "create", "reservation=class", "start=now+1day", "duration=9", "nodes=n1", f"user={user}")
    cluster.run("sacctmgr", "-i", "modify", "qos", "normal", "set", "priority=12")
    cluster.run("sacctmgr", "-i", "add", "account", "lab")
    cluster.run("sacctmgr", "-i", "add", "user", user, "account=lab", "defaultaccount=lab")
    assert [told(cluster, "-H") for _ in range(2)] == [[f"sbatch: {count} n1 lab normal 12"] for count in range(2)]


def test_the_plain_plugins(cluster):
    cluster.up(ONE_NODE + "PartitionName=other Nodes=n1\nJobSubmitPlugins=require_timelimit,all_partitions")
    assert told(cluster)[0].endswith("Time limit specification required, but not provided")
    assert cluster.job(cluster.submit("true", "-H", "-t1"))["Partition"] == "main,other"

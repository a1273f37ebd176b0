-- A job names exactly one partition, and is charged to the project whose Unix group submitted it.

local function group_name(gid)
  local lookup <close> = io.popen(string.format("getent group %d", gid))
  return lookup:read("a"):match("^[^:]+")
end

local function refuse(code, ...)
  slurm.log_user(...)
  return code
end

function slurm_job_submit(job_desc, part_list, submit_uid)
  if job_desc.partition == nil or job_desc.partition:find(",") then
    return refuse(slurm.ESLURM_INVALID_PARTITION_NAME, "Name exactly one partition: standard, shared or bigmem.")
  end
  local project = group_name(job_desc.group_id)
  if project == nil or not project:match("^p%d+$") then
    return refuse(slurm.ESLURM_INVALID_ACCOUNT, "Choose a project first, with newgrp.")
  end
  if job_desc.account ~= nil and job_desc.account ~= project then
    return refuse(slurm.ESLURM_INVALID_ACCOUNT, "You are working in %s. To change that, use newgrp.", project)
  end
  job_desc.account = project
  return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
  if modify_uid ~= 0 and (job_desc.account ~= nil or (job_desc.partition or ""):find(",")) then
    return refuse(slurm.ERROR, "A job keeps its project, and has one partition.")
  end
  return slurm.SUCCESS
end

// Each command takes the words after its name, and returns its exit status.
#pragma once

#include <span>
#include <string>

namespace sluice {

using Words = std::span<const std::string>;

int RunSacct(Words words);
int RunSacctmgr(Words words);
int RunSalloc(Words words);
int RunSattach(Words words);
int RunSbatch(Words words);
int RunSbcast(Words words);
int RunScancel(Words words);
int RunScontrol(Words words);
int RunSdiag(Words words);
int RunSeff(Words words);
int RunSinfo(Words words);
int RunSprio(Words words);
int RunSqueue(Words words);
int RunSreport(Words words);
int RunSrun(Words words);
int RunSshare(Words words);
int RunSstat(Words words);

// sluice up, sluice down, ...
int RunBackup(Words words);
int RunBalance(Words words);
int RunCheck(Words words);
int RunDashboard(Words words);
int RunDown(Words words);
int RunEfficiency(Words words);
int RunEvents(Words words);
int RunImport(Words words);
int RunNameSwitch(Words words);
int RunRevoke(Words words);
int RunSimulate(Words words);
int RunToken(Words words);
int RunTop(Words words);
int RunUp(Words words);
int RunWait(Words words);
int RunWhy(Words words);

}  // namespace sluice

set backtrace past-main
set backtrace past-entry
break *report_fault
tbreak fault_reported
continue
continue
bt
continue
bt
continue
bt
continue
bt
continue
clew psp $r0
bt
continue
clew psp *(unsigned*)&task_psp
bt
continue
bt
continue
bt
continue
bt

TIMEFORMAT='%R %U %S'; cd /tmp; cat /proc/uptime
time insmod $GUEST_MODULE
time sampletop --version; time sampletop --version
time cat /proc/kallsyms >k; time cat k >/dev/null
for i in 1 2 3; do time sampletop record -q -- true; done
time sampletop record -q -e cpu-clock:u -- true
time sampletop record -q -a --call-graph none --duration 0.1
time sampletop report >/dev/null
time sampletop stat -- true >/dev/null

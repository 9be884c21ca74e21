# A line that starts with [TAG...] runs only where all the tags hold; see compare.py.
set breakpoint pending on
break leaf
break main
[native] run
[remote] continue
shell exit 7
print 6 * 7
display table
display/i $pc
display (int)watched
disable display 3
x/2dw &table
continue
output $_
x
output $_shell_exitcode
print $
show language
backtrace 4
up
up
info frame
down 2
info symbol leaf
info symbol relay
info symbol local
info address relay
info functions ^relay
info functions ^leaf
print local
disassemble relay
[lines] next
[lines] info locals
[lines] list
[lines] backtrace 1
[lines] list
finish
finish
stepi
nexti
[lines] step
[lines] step
backtrace 2
info symbol $pc
delete 1
[native] watch *(int *)&watched
[native] continue
[native] delete 3
[c++] tbreak Both::area
[c++] continue
[c++] backtrace 3
[c++] info functions area
[c++] catch throw
[c++] continue
[c++] backtrace 2
delete
[system] tbreak useSystem
[system] continue
[system lines] step
[system] tbreak inThread
[system] continue
[system] backtrace 1
[system] break inPlugin
[system] continue
[system] backtrace 4
[system] info symbol inPlugin
# QEMU would keep a breakpoint in a library that is closed.
[remote system] delete
[system] tbreak afterClosing
[system] continue
[native] continue
[native] backtrace 2
[native] delete
[native] catch fork
[native] continue
[system] tbreak inParent
[system] continue
[system] backtrace 3
info display
info breakpoints
show values
[native] tbreak leaf
[native] run
[native] backtrace 4
[native] info display
output $_shell_exitcode

break caller
run
next
print local
print perThread
backtrace
up
info symbol caller
set language ada
stepi
set language pascal
stepi
set language rust
stepi
set language fortran
stepi
set language auto
info breakpoints
echo done\n

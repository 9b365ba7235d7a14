/* Every call that the command makes to Windows. Its manifest makes UTF-8 the code page of the
 * arguments, the C library and the functions that end in A. */
#include "cli/host.h"
#include "cli/host_files.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

#include <aclapi.h>
#include <psapi.h>

enum { SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

static int error_unless(bool succeeded)
{
    switch (succeeded ? ERROR_SUCCESS : GetLastError()) {
    case ERROR_SUCCESS: return succeeded ? 0 : EIO;
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_INVALID_NAME: return EINVAL;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: return EEXIST;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return EBUSY;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY: return ENOMEM;
    default: return EIO;
    }
}

static HANDLE handle_of(FILE *stream)
{
    return (HANDLE)_get_osfhandle(_fileno(stream));
}

/* ---- The process ---------------------------------------------------------------------------- */

static UINT consoles_code_page; /* The console outlives this process, so it gets it back. */

static void restore_console(void)
{
    if (consoles_code_page != 0) {
        SetConsoleOutputCP(consoles_code_page);
    }
}

static BOOL WINAPI on_console_event(DWORD event);

void host_prepare_streams(void)
{
    _setmode(_fileno(stdin), _O_BINARY);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    consoles_code_page = GetConsoleOutputCP();
    SetConsoleOutputCP(CP_UTF8);
    atexit(restore_console);
    SetConsoleCtrlHandler(on_console_event, TRUE);
}

bool host_messages_reach_terminal(void)
{
    return GetConsoleMode(handle_of(stderr), &(DWORD){0});
}

double host_seconds(void)
{
    LARGE_INTEGER ticks;
    LARGE_INTEGER ticks_per_second;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&ticks_per_second);
    return (double)ticks.QuadPart / (double)ticks_per_second.QuadPart;
}

double host_memory_bytes(void)
{
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return (double)status.ullTotalPhys;
}

void host_set_variable(const char *name, const char *value)
{
    _putenv_s(name, value != NULL ? value : "");
}

bool host_run_when_idle(void (*work)(void *), void *argument)
{
    const int usual = GetThreadPriority(GetCurrentThread());
    if (!SetThreadPriority(GetCurrentThread(), THREAD_PRIORITY_IDLE)) {
        return false;
    }
    work(argument);
    return SetThreadPriority(GetCurrentThread(), usual);
}

/* The working directory is never searched. CUDA's toolkit puts its libraries on PATH. */
void *host_open_library(const char *path, const char **reason)
{
    static char message[256];
    const bool is_bare = host_base_name(path) == path;
    HMODULE library = is_bare ? LoadLibraryExA(path, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32) : NULL;
    if (library == NULL) {
        char full[CLI_PATH_SIZE];
        const bool is_named = is_bare || GetFullPathNameA(path, sizeof full, full, NULL) > 0;
        SetDllDirectoryA("");
        library = is_named ? LoadLibraryExA(is_bare ? path : full, NULL,
                                            is_bare ? 0 : LOAD_WITH_ALTERED_SEARCH_PATH)
                           : NULL;
    }
    FormatMessageA(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, GetLastError(),
                   0, message, sizeof message, NULL);
    message[strcspn(message, ".\r\n")] = '\0';
    *reason = message;
    return library;
}

/* Windows looks in one DLL alone, so those that it needs are sought among all that are loaded. */
bool host_find_function(void *library, const char *name, void *function_pointer)
{
    HMODULE loaded[1024];
    DWORD bytes = 0;
    EnumProcessModules(GetCurrentProcess(), loaded, sizeof loaded, &bytes);
    FARPROC address = GetProcAddress(library, name);
    for (size_t i = 0; address == NULL && i < min(bytes, sizeof loaded) / sizeof *loaded; i++) {
        address = GetProcAddress(loaded[i], name);
    }
    memcpy(function_pointer, &address, sizeof address);
    return address != NULL;
}

/* ---- Interruptions -------------------------------------------------------------------------- */

static SRWLOCK hold = SRWLOCK_INIT;
static atomic_bool is_catching, catches_once, is_ending;
static atomic_int interruption;

/* Runs on a thread of its own. A console that is closing ends the process whatever this returns. */
static BOOL WINAPI on_console_event(DWORD event)
{
    if (is_catching && (event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT)) {
        is_catching = !catches_once;
        interruption = SIGINT;
        return TRUE;
    }
    is_ending = true;
    AcquireSRWLockExclusive(&hold);
    host_end_as_interrupted();
    return TRUE;
}

void host_catch_interruptions(bool only_once)
{
    catches_once = only_once;
    is_catching = true;
}

int host_interruption(void)
{
    return interruption;
}

void host_end_as_interrupted(void)
{
    restore_console();
    ExitProcess(CONTROL_C_EXIT);
}

void host_hold_interruptions(void)
{
    AcquireSRWLockExclusive(&hold);
}

void host_release_interruptions(void)
{
    if (is_ending) {
        host_end_as_interrupted();
    }
    ReleaseSRWLockExclusive(&hold);
}

/* ---- Files ---------------------------------------------------------------------------------- */

static FILE *standard_stream(const char *path)
{
    return strcmp(path, "/dev/stdin") == 0    ? stdin
           : strcmp(path, "/dev/stdout") == 0 ? stdout
           : strcmp(path, "/dev/stderr") == 0 ? stderr
                                              : NULL;
}

static const char *native_name(const char *path)
{
    return strcmp(path, "/dev/null") == 0 ? "NUL" : path;
}

/* Such as NUL, CON or a named pipe, which opening it just to look would use up. */
static bool is_device(const char *path)
{
    static const char prefix[] = "\\\\.\\";
    char full[CLI_PATH_SIZE] = "";
    GetFullPathNameA(native_name(path), sizeof full, full, NULL);
    return strncmp(full, prefix, strlen(prefix)) == 0 && strchr(full, ':') == NULL;
}

static HANDLE open_existing(const char *path, DWORD access)
{
    return CreateFileA(path, access, SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS,
                       NULL);
}

/* Streams have no number. An open one is known by its handle, and all others count as NUL. */
static host_file file_from(HANDLE handle)
{
    BY_HANDLE_FILE_INFORMATION about;
    if (GetFileType(handle) != FILE_TYPE_DISK) {
        return (host_file){.kind = HOST_STREAM, .number = (uintptr_t)handle};
    }
    if (!GetFileInformationByHandle(handle, &about)) {
        return (host_file){.error = error_unless(false)};
    }
    return (host_file){.kind = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? HOST_FOLDER
                                                                                 : HOST_REGULAR,
                       .size = (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
                       .volume = about.dwVolumeSerialNumber,
                       .number = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow};
}

host_file host_file_at(const char *path)
{
    if (standard_stream(path) != NULL) {
        return host_file_of(standard_stream(path));
    }
    if (is_device(path)) {
        return (host_file){.kind = HOST_STREAM};
    }
    const HANDLE handle = open_existing(path, FILE_READ_ATTRIBUTES);
    if (handle == INVALID_HANDLE_VALUE) {
        return (host_file){.error = error_unless(false)};
    }
    const host_file file = file_from(handle);
    CloseHandle(handle);
    return file;
}

host_file host_file_of(FILE *stream)
{
    return file_from(handle_of(stream));
}

const char *host_base_name(const char *path)
{
    const char *name = path[0] != '\0' && path[1] == ':' ? path + 2 : path;
    for (const char *separator; (separator = strpbrk(name, "/\\")) != NULL;) {
        name = separator + 1;
    }
    return name;
}

FILE *host_open(const char *path, const char *mode)
{
    FILE *standard = standard_stream(path);
    return standard ? _fdopen(_dup(_fileno(standard)), mode) : fopen(native_name(path), mode);
}

int host_check_writing(const char *path)
{
    if (standard_stream(path) != NULL || is_device(path)) {
        return standard_stream(path) == stdin ? EBADF : 0;
    }
    const HANDLE handle = open_existing(path, GENERIC_WRITE);
    return error_unless(handle != INVALID_HANDLE_VALUE && CloseHandle(handle));
}

/* A file cannot be replaced while it is mapped, and an output may be one of the inputs. */
typedef struct view {
    struct view *next;
    const char *bytes;
    host_file file; /* Absent once the bytes are unmapped. */
} view;
static view *views;

int host_map(const char *path, size_t size, const char **bytes)
{
    FILE *standard = standard_stream(path);
    const HANDLE file = standard ? handle_of(standard) : open_existing(path, GENERIC_READ);
    if (file == INVALID_HANDLE_VALUE) {
        return error_unless(false);
    }
    const HANDLE section = CreateFileMappingA(file, NULL, PAGE_READONLY, 0, 0, NULL);
    *bytes = section != NULL ? MapViewOfFile(section, FILE_MAP_READ, 0, 0, size) : NULL;
    const int error = error_unless(*bytes != NULL);
    if (error == 0) {
        view *added = host_allocate(1, sizeof *added);
        *added = (view){views, *bytes, file_from(file)};
        views = added;
    }
    if (section != NULL) {
        CloseHandle(section);
    }
    if (standard == NULL) {
        CloseHandle(file);
    }
    return error;
}

static void let_go(view *mapped)
{
    if (mapped->file.kind != HOST_ABSENT) {
        UnmapViewOfFile(mapped->bytes);
    }
    mapped->file.kind = HOST_ABSENT;
}

void host_unmap(const char *bytes, size_t size)
{
    (void)size;
    for (view **link = &views; *link != NULL; link = &(*link)->next) {
        view *found = *link;
        if (found->bytes == bytes) {
            *link = found->next;
            let_go(found);
            free(found);
            return;
        }
    }
}

static int find_target(const char *path, host_draft *draft)
{
    const HANDLE old = open_existing(path, FILE_READ_ATTRIBUTES);
    const int error = error_unless(old != INVALID_HANDLE_VALUE);
    DWORD length = 0; /* Some file systems cannot tell where a link leads. */
    if (error == 0) {
        length = GetFinalPathNameByHandleA(old, draft->target, sizeof draft->target, 0);
        CloseHandle(old);
    }
    if (length == 0 || length >= sizeof draft->target) {
        snprintf(draft->target, sizeof draft->target, "%s", path);
    }
    return error == ENOENT ? 0 : error;
}

int host_start_draft(const char *path, host_draft *draft)
{
    int error = find_target(path, draft);
    if (error != 0) {
        return error;
    }
    SECURITY_ATTRIBUTES security = {.nLength = sizeof security};
    GetNamedSecurityInfoA(draft->target, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL,
                          NULL, NULL, &security.lpSecurityDescriptor);
    HANDLE file = INVALID_HANDLE_VALUE;
    error = EEXIST;
    for (DWORD number = GetCurrentProcessId(); error == EEXIST; number++) {
        snprintf(draft->path, sizeof draft->path, "%.*s.tilegemm-%08lx",
                 (int)(host_base_name(draft->target) - draft->target), draft->target, number);
        file = CreateFileA(draft->path, GENERIC_WRITE, SHARE_ALL, &security, CREATE_NEW,
                           FILE_ATTRIBUTE_NORMAL, NULL);
        error = error_unless(file != INVALID_HANDLE_VALUE);
    }
    LocalFree(security.lpSecurityDescriptor);
    if (error != 0) {
        return error;
    }
    draft->stream = _fdopen(_open_osfhandle((intptr_t)file, _O_WRONLY | _O_BINARY), "wb");
    if (draft->stream == NULL) {
        CloseHandle(file);
        DeleteFileA(draft->path);
        return EMFILE;
    }
    return 0;
}

/* A virus scanner or an indexer may have either file open for a moment. */
static int replace_target(const host_draft *draft)
{
    enum { TRIES = 20, PAUSE_MILLISECONDS = 50 };
    const host_file old = host_file_at(draft->target);
    for (view *mapped = views; mapped != NULL; mapped = mapped->next) {
        if (host_is_same_file(mapped->file, old)) {
            let_go(mapped);
        }
    }
    for (int tried = 1;; tried++) {
        const int error =
            error_unless(MoveFileExA(draft->path, draft->target, MOVEFILE_REPLACE_EXISTING));
        if ((error != EACCES && error != EBUSY) || tried == TRIES) {
            return error;
        }
        Sleep(PAUSE_MILLISECONDS);
    }
}

int host_finish_draft(host_draft *draft, bool keep)
{
    int error = error_unless(!keep || FlushFileBuffers(handle_of(draft->stream)));
    error = fclose(draft->stream) == 0 || error != 0 ? error : errno;
    if (keep && error == 0) {
        error = replace_target(draft);
    }
    if (!keep || error != 0) {
        DeleteFileA(draft->path);
    }
    return error;
}

FILE *host_open_memory(char **bytes, size_t *size)
{
    *bytes = NULL;
    *size = 0;
    return tmpfile();
}

int host_close_memory(FILE *stream, char **bytes, size_t *size)
{
    const int64_t length = fflush(stream) == 0 ? _ftelli64(stream) : -1;
    *size = length > 0 ? (size_t)length : 0;
    *bytes = host_allocate(*size + 1, 1);
    rewind(stream);
    const bool is_whole = length >= 0 && fread(*bytes, 1, *size, stream) == *size;
    fclose(stream);
    return is_whole ? 0 : EIO;
}

/* What lies in a user's profile is private already. */
int host_make_folder(const char *path, bool is_private)
{
    (void)is_private;
    return error_unless(CreateDirectoryA(path, NULL));
}

/* Wine's narrow GetEnvironmentVariable cuts short a value that is not ASCII. */
cli_text host_cache_folder(void)
{
    const wchar_t *wide = _wgetenv(L"LOCALAPPDATA");
    cli_text folder;
    return wide != NULL && WideCharToMultiByte(CP_UTF8, 0, wide, -1, folder.string,
                                               sizeof folder.string, NULL, NULL) > 0
               ? folder
               : (cli_text){""};
}

/* Windows locks no folders, so one lock serves them all, among the processes of a login. */
intptr_t host_lock_folder_of(const char *path)
{
    (void)path;
    const HANDLE lock = CreateMutexA(NULL, FALSE, "Local\\tilegemm-folders");
    if (lock != NULL) {
        WaitForSingleObject(lock, INFINITE);
    }
    return (intptr_t)lock;
}

void host_unlock_folder(intptr_t lock)
{
    if (lock != 0) {
        ReleaseMutex((HANDLE)lock);
        CloseHandle((HANDLE)lock);
    }
}
